import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import type { DockerApi } from "./api.js";
import { pullFailed } from "./errors.js";

/** A reference goes into the URL's path with its slashes, so it must not be able to name another route. */
function imagePath(image: string): string {
  if (/^\w[\w.:@/[\]-]*$/.test(image) && !/\/\.*(\/|$)/.test(image)) return `/images/${image}`;
  throw new CapdError("ImageUnavailable", `${JSON.stringify(image)} is not an image reference`, {
    remedy: "Write it as REPOSITORY:TAG or REPOSITORY@DIGEST.",
    retryable: false,
  });
}

export async function ensureImage(
  api: DockerApi,
  image: string,
  ctx: Context,
  onPull?: () => void,
): Promise<void> {
  const path = `${imagePath(image)}/json`;
  try {
    if (await api.bytes({ method: "GET", path }, ctx).catch(ignoring("NotFound", "ImageUnavailable"))) return;
    onPull?.();
    // With no tag, the engine would pull every tag of the repository.
    const fromImage = /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
    const progress = await api.stream({ method: "POST", path: "/images/create", query: { fromImage } }, ctx);
    // A pull that fails after it has begun still has status 200.
    for await (const line of jsonLines<{ error?: string; errorDetail?: { message?: string } }>(progress)) {
      const reason = line.errorDetail?.message ?? line.error;
      if (reason) throw new CapdError("EngineError", reason);
    }
  } catch (error) {
    throw hasCode(error, "EngineError", "NotFound", "ImageUnavailable")
      ? pullFailed(image, error.message)
      : error;
  }
}

export function exportImage(api: DockerApi, image: string, ctx: Context): Promise<Bytes> {
  // The engine writes the whole archive to disk before it answers.
  return api.stream({ method: "GET", path: `${imagePath(image)}/get`, timeoutMs: 600_000 }, ctx);
}
