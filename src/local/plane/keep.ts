import { scope, sleep, type Context } from "../../base/context.js";
import { CapdError, hasCode, messageOf } from "../../base/errors.js";
import { LABEL, SERVER_PARTS } from "../../base/labels.js";
import type { Container } from "../../runtime/types.js";
import type { Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { planeDown, readState } from "../host/state.js";
import { providerNames } from "../providers/sources.js";
import type { Plane } from "./connect.js";
import { Parts } from "./parts.js";
import { resumePlane } from "./resume.js";
import { hasStaleSocket } from "./socket.js";

const EVERY_MS = 3000;
/** A part that was down has recovered once one boot has lasted this long. */
const STEADY_MS = 5000;
/** Longer than an engine takes to restart, and short enough for a command to end within a minute. */
const DOWN_MS = 40_000;

export interface Health {
  /** The boot that ran at the last look, and when it was first seen. */
  boot?: { startedAt?: string; seenAt: number };
  /** Since when it has been down, or has kept ending. */
  downSince?: number;
}

/** A part's health after one more look. `before` is undefined at the first. */
export function healthOf(
  before: Health | undefined,
  container: Pick<Container, "state" | "startedAt"> | undefined,
  now: number,
): Health {
  const downSince = before?.downSince ?? now;
  if (container?.state !== "running") return { downSince };
  const boot = { startedAt: container.startedAt, seenAt: now };
  if (!before) return { boot };
  if (!before.boot || before.boot.startedAt !== boot.startedAt) return { boot, downSince };
  return now - before.boot.seenAt < STEADY_MS ? before : { boot: before.boot };
}

/**
 * Runs `work`, which waits for the plane's controllers, and meanwhile starts again any part of the plane that ends.
 * If one does not stay up, or the user stops or removes the plane, it aborts `work` and rejects with that.
 */
export async function keepingPlane<T>(
  { session, engine, parts }: Plane,
  work: (ctx: Context) => Promise<T>,
  ctx: Context,
): Promise<T> {
  using both = scope(ctx);
  const keeping = keep(session, engine, parts, both).catch((error: unknown) => both.abort(error));
  try {
    return await work(both);
  } finally {
    both.abort();
    await keeping;
  }
}

async function keep(session: Session, engine: Engine, parts: Parts, ctx: Context): Promise<never> {
  const health = new Map<string, Health>();
  let failure: unknown;
  for (let answeredAt = ctx.clock.now(); ;) {
    await sleep(EVERY_MS, ctx);
    const containers = await parts.list(ctx).catch((error: unknown) => {
      if (ctx.signal.aborted || ctx.clock.now() - answeredAt >= DOWN_MS) throw error;
    });
    if (!containers) continue;
    const now = (answeredAt = ctx.clock.now());
    const ended: string[] = [];
    for (const part of [...SERVER_PARTS, ...(await providerNames(session.home))]) {
      const container = containers.find(({ labels }) => labels[LABEL.part] === part);
      const latest = healthOf(health.get(part), container, now);
      health.set(part, latest);
      if (now - (latest.downSince ?? now) >= DOWN_MS) throw await doesNotStayUp(parts, part, failure, ctx);
      const runs = container?.state === "running" || container?.state === "restarting";
      if (!runs || (await hasStaleSocket(engine, container))) ended.push(parts.nameOf(part));
    }
    failure = undefined;
    if (ended.length === 0) continue;
    await repair(session, engine, ended, ctx).catch((error: unknown) => {
      if (ctx.signal.aborted || hasCode(error, "PlaneFailed")) throw error;
      failure = error;
    });
    answeredAt = ctx.clock.now();
    // A long repair has waited for another capd or for a slow start, and has its own time limit.
    if (!failure && answeredAt - now > DOWN_MS / 4) health.clear();
  }
}

async function repair(
  session: Session,
  engine: Engine,
  ended: readonly string[],
  ctx: Context,
): Promise<void> {
  const state = await readState(session.home);
  if (!state || state.removing) throw planeDown("the management plane was removed meanwhile");
  if (state.stopped) {
    throw new CapdError("PlaneFailed", "the management plane was stopped meanwhile", {
      remedy: "Start it with `capd start --all`, then run the command again.",
    });
  }
  ctx.log.warn({}, `starting again what has ended of the management plane: ${ended.join(", ")}`);
  // The display stays with the wait.
  const progress = { phase: () => undefined, clusters: () => undefined };
  await resumePlane({ ...session, progress }, engine, state, ctx);
}

async function doesNotStayUp(parts: Parts, part: string, failure: unknown, ctx: Context): Promise<CapdError> {
  const name = parts.nameOf(part);
  if (failure) return planeDown(`the plane's container ${name} cannot be started: ${messageOf(failure)}`);
  const log = await parts.logTail(name, ctx).catch(messageOf);
  return planeDown(`the plane's container ${name} keeps ending. Its log ends:\n${log}`);
}
