import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { parseObject } from "../../base/objects.js";
import type { Login } from "../credentials.js";
import { isMalformedName } from "../malformed-name.js";
import { pullImage, type Pull } from "../pull.js";
import { fullName } from "../references.js";
import type { CriClient } from "./client.js";
import type { ImageSpec } from "./messages.js";

export function imageSpec(name: string): ImageSpec {
  const image = fullName(name);
  return { image, userSpecifiedImage: image };
}

export async function imageId(client: CriClient, name: string, ctx: Context): Promise<string | undefined> {
  try {
    const { image } = await client.call("ImageStatus", { image: imageSpec(name) }, ctx);
    // CRI-O gives the bare digits.
    return image?.id.replace(/^(sha256:)?/, "sha256:");
  } catch (error) {
    if (isMalformedName(error) || hasCode(error, "NotFound")) return undefined;
    throw error;
  }
}

export async function ensureImage(
  client: CriClient,
  request: Omit<Pull, "attempt">,
  ctx: Context,
  onPull?: () => void,
): Promise<void> {
  const image = imageSpec(request.image);
  if ((await imageId(client, request.image, ctx)) !== undefined) return;
  onPull?.();
  const attempt = async (login: Login | undefined): Promise<string | undefined> => {
    const auth = login && {
      username: login.username,
      password: login.password,
      identityToken: login.identityToken,
    };
    try {
      await client.call("PullImage", { image, auth }, ctx);
      return undefined;
    } catch (error) {
      if (hasCode(error, "EngineError", "NotFound")) return error.message;
      throw error;
    }
  };
  await pullImage({ ...request, attempt }, ctx);
}

export interface ImageConfig {
  Entrypoint?: string[] | null;
  Cmd?: string[] | null;
}

/** Rejects with `ImageUnavailable`. containerd and CRI-O both give it, though the interface does not ask them to. */
export async function imageConfig(client: CriClient, name: string, ctx: Context): Promise<ImageConfig> {
  const { image, info } = await client.call("ImageStatus", { image: imageSpec(name), verbose: true }, ctx);
  if (!image) throw new CapdError("ImageUnavailable", `the image ${name} is not on the engine`);
  return (
    (parseObject(info.info ?? "") as { imageSpec?: { config?: ImageConfig } } | undefined)?.imageSpec
      ?.config ?? {}
  );
}
