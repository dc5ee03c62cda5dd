import type { Context } from "../../../base/context.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { isRefusedPull } from "../../../runtime/credentials.js";
import { ensureImages, type Engine } from "../../host/engine.js";
import type { Session } from "../../host/session.js";
import { DEFAULT_VERSION } from "../../spec/defaults.js";

export async function fetchNodeImages(
  session: Session,
  engine: Engine,
  images: readonly string[],
  ctx: Context,
): Promise<void> {
  await ensureImages(session, engine, images, ctx).catch((error: unknown) => {
    if (!hasCode(error, "ImageUnavailable") || isRefusedPull(error)) throw error;
    throw new CapdError(error.code, error.message, {
      remedy: `Choose a Kubernetes version that has a node image, such as ${DEFAULT_VERSION} (all are listed at https://hub.docker.com/r/kindest/node/tags), or build one with \`kind build node-image\`. If this one exists, check the engine's network.`,
    });
  });
}
