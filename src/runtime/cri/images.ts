import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { parseObject, type Login } from "../credentials.js";
import { pullImage, type Pull } from "../pull.js";
import { fullName } from "../references.js";
import type { CriClient } from "./client.js";

export async function imageId(client: CriClient, name: string, ctx: Context): Promise<string | undefined> {
  // The engine may call a malformed name an error. A pull then says what is wrong with it.
  const absent = ignoring("EngineError", "NotFound");
  return (await client.call("ImageStatus", { image: { image: fullName(name) } }, ctx).catch(absent))?.image
    ?.id;
}

export async function ensureImage(
  client: CriClient,
  request: Omit<Pull, "attempt">,
  ctx: Context,
  onPull?: () => void,
): Promise<void> {
  const image = { image: fullName(request.image) };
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
  const { image, info } = await client.call(
    "ImageStatus",
    { image: { image: fullName(name) }, verbose: true },
    ctx,
  );
  if (!image) throw new CapdError("ImageUnavailable", `the image ${name} is not on the engine`);
  return (
    (parseObject(info.info ?? "") as { imageSpec?: { config?: ImageConfig } } | undefined)?.imageSpec
      ?.config ?? {}
  );
}
