import type { Context } from "../../../base/context.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { ensureImages, type Engine } from "../../host/engine.js";
import type { Session } from "../../host/session.js";
import { fallbackImageFor, imageFor } from "./flags.js";

/** Puts `image` on the engine, or else the published autoscaler for this version of Kubernetes. Resolves to its name. */
export async function ensureAutoscalerImage(
  session: Session,
  engine: Engine,
  { image, version }: { image?: string; version?: string },
  ctx: Context,
): Promise<string> {
  const failureOf = (name: string): Promise<CapdError | undefined> =>
    ensureImages(session, engine, [name], ctx).then(
      () => undefined,
      (error: unknown) => (hasCode(error, "ImageUnavailable") ? error : Promise.reject(error)),
    );
  const wanted = image ?? imageFor(version);
  const failure = await failureOf(wanted);
  if (!failure) return wanted;
  const fallback = image === undefined ? fallbackImageFor(version) : undefined;
  if (fallback && !(await failureOf(fallback))) {
    ctx.log.warn({ err: failure }, `using ${fallback}, whose scheduler is older than the cluster's`);
    return fallback;
  }
  throw new CapdError(failure.code, failure.message, {
    remedy: "Check the engine's network, or name another autoscaler with --image or --binary.",
  });
}
