import { Readable } from "node:stream";
import type Docker from "dockerode";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import type { Login } from "../credentials.js";
import { isMalformedName } from "../malformed-name.js";
import { pinnedImage } from "../pinned.js";
import { pullImage, type Pull } from "../pull.js";
import { DOCKER_HUB, fullName, HUB_SERVER, repositoryOf, withoutIdleTag } from "../references.js";
import { post, SLOW_MS, type DockerApi } from "./api.js";

interface ProgressLine {
  stream?: string;
  /** Deprecated, and all that older engines give. */
  error?: string;
  errorDetail?: { message?: string };
}

function failureIn({ errorDetail, error }: ProgressLine): string | undefined {
  return errorDetail?.message ?? error;
}

/** dockerode puts a reference into the URL's path with its slashes, so it must not be able to name another route. */
function checked(image: string): string {
  if (/^\w[\w.:@/[\]-]*$/.test(image) && !/\/\.*(\/|$)/.test(image)) return withoutIdleTag(image);
  throw new CapdError("ImageUnavailable", `${JSON.stringify(image)} is not an image reference`, {
    remedy: "Write it as REPOSITORY:TAG or REPOSITORY@DIGEST.",
    retryable: false,
  });
}

/** Undefined only if the engine says that it has no such image. One that fails to look has not said so. */
export async function inspectImage(
  api: DockerApi,
  image: string,
  ctx: Context,
): Promise<Docker.ImageInspectInfo | undefined> {
  return api
    .docker(ctx)
    .getImage(checked(image))
    .inspect()
    .catch((error: unknown) => {
      if (hasCode(error, "NotFound", "ImageUnavailable") || isMalformedName(error)) return undefined;
      throw error;
    });
}

export async function ensureImage(
  api: DockerApi,
  request: Omit<Pull, "attempt">,
  ctx: Context,
  onPull?: () => void,
): Promise<void> {
  const { image } = request;
  if (await inspectImage(api, image, ctx)) return;
  onPull?.();
  const pinned = pinnedImage(image);
  await pullImage({ ...request, attempt: (login) => tryPull(api, pinned ?? image, login, ctx) }, ctx);
  const [repo = "", tag] = fullName(image).split(":");
  if (pinned) await api.docker(ctx).getImage(pinned).tag(post<Docker.ImageTagOptions>({ repo, tag }));
}

async function tryPull(
  api: DockerApi,
  image: string,
  login: Login | undefined,
  ctx: Context,
): Promise<string | undefined> {
  // With no tag, the engine would pull every tag of the repository.
  const fromImage = /[:@][^/]*$/.test(image) ? withoutIdleTag(image) : `${image}:latest`;
  const { host } = repositoryOf(image);
  const auth = login && {
    username: login.username,
    password: login.password,
    identitytoken: login.identityToken,
    serveraddress: host === DOCKER_HUB ? HUB_SERVER : host,
  };
  try {
    const progress = (await api.docker(ctx).createImage(auth, post<object>({ fromImage }))) as Bytes;
    // A pull that fails after it has begun still has status 200, and dockerode's `followProgress` calls it a success.
    for await (const line of jsonLines<ProgressLine>(progress)) {
      const reason = failureIn(line);
      if (reason) return reason;
    }
    return undefined;
  } catch (error) {
    if (hasCode(error, "EngineError", "NotFound", "ImageUnavailable")) return error.message;
    throw error;
  }
}

export function exportImage(api: DockerApi, image: string, ctx: Context): Promise<Bytes> {
  // The engine writes the whole archive to disk before it answers.
  return api.docker(ctx, SLOW_MS).getImage(checked(image)).get() as Promise<Bytes>;
}

export async function importImages(api: DockerApi, tar: Bytes, ctx: Context): Promise<string[]> {
  const refuse = (reason: string): CapdError =>
    new CapdError("InvalidInput", `the engine cannot load the archive: ${reason}`, {
      remedy: "Give one that `docker save` or `podman save` wrote.",
      retryable: false,
    });
  const progress = await api
    .docker(ctx, SLOW_MS)
    .loadImage(Readable.from(tar), { quiet: true })
    .catch((error: unknown) => {
      throw hasCode(error, "EngineError", "NotFound", "ImageUnavailable") ? refuse(error.message) : error;
    });
  const names: string[] = [];
  for await (const line of jsonLines<ProgressLine>(progress as Bytes)) {
    const reason = failureIn(line);
    if (reason) throw refuse(reason);
    // Podman puts them on one line, and gives the id of an image that has no name.
    for (const [, loaded = ""] of (line.stream ?? "").matchAll(/^Loaded image: (.*)/gm))
      names.push(...loaded.split(/,\s*/));
  }
  return names.filter((name) => !name.startsWith("sha256:"));
}
