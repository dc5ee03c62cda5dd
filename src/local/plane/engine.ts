import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { locateEngine, openRuntime } from "../../runtime/discover.js";
import type { ContainerRuntime, EngineInfo } from "../../runtime/types.js";
import type { Session } from "../session.js";
import { readState } from "./state.js";

export interface Engine {
  runtime: ContainerRuntime;
  info: EngineInfo;
  socket: string;
}

/** The engine that the user chose. It must answer, and be the one that holds this CAPD_HOME's plane. */
export async function connectEngine(session: Session, ctx: Context): Promise<Engine> {
  const location = locateEngine(session.engine, session.env);
  const runtime = await openRuntime(location);
  const info = await runtime.info(ctx);
  const recorded = (await readState(session.home))?.engine;
  // Either may change alone: one engine has several sockets, and one that is reset gets a new id.
  if (recorded && recorded.id !== info.id && recorded.socket !== location.socket) {
    const problem = `the plane of ${session.home} is on the engine at ${recorded.socket}, not on that at ${location.socket}`;
    throw new CapdError("InvalidInput", problem, {
      remedy: `Pass --socket ${recorded.socket}, or set CAPD_HOME to another directory for this engine.`,
    });
  }
  return { runtime, info, socket: location.socket };
}

/** Pulls those that are absent, side by side. */
export async function ensureImages(
  session: Session,
  { runtime }: Engine,
  images: readonly string[],
  ctx: Context,
): Promise<void> {
  const pulling: string[] = [];
  const announce = (image: string): void => {
    pulling.push(image);
    session.progress.phase(
      pulling.length === 1 ? `Pulling ${image}` : `Pulling ${pulling.length} images, such as ${image}`,
    );
  };
  await Promise.all(
    [...new Set(images)].map((image) => runtime.ensureImage(image, ctx, () => announce(image))),
  );
}
