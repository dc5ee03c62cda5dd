import { PROVIDER_NAME } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { LABEL, SERVER_PARTS } from "../../base/labels.js";
import type { Container } from "../../runtime/types.js";
import type { Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { planeDown, readState, withPlaneLock, writeState, type PlaneState } from "../host/state.js";
import { keptNames, providerNames } from "../providers/sources.js";
import { connectPlane } from "./connect.js";
import { ensurePlane } from "./ensure.js";
import { awaitApiServer } from "./install.js";
import { Parts, servesApi, START_TIMEOUT_MS } from "./parts.js";
import { hasStaleSocket, stopStaleManager } from "./socket.js";

/** Starts what is stopped of an existing plane, and makes again what was removed. Parts that work are left as they are. */
export async function resumePlane(
  session: Session,
  engine: Engine,
  state: PlaneState,
  ctx: Context,
): Promise<PlaneState> {
  const parts = new Parts(engine.runtime, state.id, session.env);
  const wanted = [...SERVER_PARTS, ...(await providerNames(session.home))];
  const idleAmong = async (containers: Container[]): Promise<{ part: string; startable: boolean }[]> => {
    const found = new Map(containers.map((container) => [container.labels[LABEL.part], container]));
    const stale = await hasStaleSocket(engine, found.get(PROVIDER_NAME));
    return wanted.flatMap((part) => {
      const container = found.get(part);
      if (stale && part === PROVIDER_NAME) return { part, startable: true };
      if (container?.state === "running" || container?.state === "restarting") return [];
      // Its certificate, and those who call it, have the address that it had.
      return {
        part,
        startable:
          container?.state === "exited" &&
          Boolean(container.addresses.ipv4) &&
          !(LABEL.onHost in container.labels),
      };
    });
  };
  const containers = await parts.list(ctx);
  for (const name of await keptNames(session.home))
    if (containers.some(({ labels, state: its }) => labels[LABEL.part] === name && its === "restarting"))
      ctx.log.warn({}, `the provider ${name} keeps ending: see \`capd provider logs ${name}\``);
  if (!state.stopped && (await idleAmong(containers)).length === 0) {
    // An engine that restarts brings the plane back by itself, and its containers run well before they answer.
    if (!containers.some((container) => mayBeStarting(container, ctx.clock.now()))) return state;
    using plane = connectPlane(state);
    await awaitApiServer(plane, parts, ctx);
    return state;
  }

  // Another capd may be at work on it, so the look that counts is the one under the lock.
  const start = async (ctx: Context): Promise<PlaneState | undefined> => {
    const latest = await readState(session.home);
    if (!latest || latest.removing) throw planeDown("the management plane was removed meanwhile");
    await stopStaleManager(engine, parts, ctx);
    const stopped = await idleAmong(await parts.list(ctx));
    if (stopped.some(({ startable }) => !startable)) return undefined;
    session.progress.phase("Starting the management plane");
    const startAll = (servers: boolean): Promise<unknown> => {
      const due = stopped.filter(({ part }) => SERVER_PARTS.includes(part) === servers);
      return allSettled(due.map(({ part }) => engine.runtime.start(parts.nameOf(part), ctx)));
    };
    await startAll(true);
    using plane = connectPlane(latest);
    await awaitApiServer(plane, parts, ctx);
    // A provider ends if it finds no API server, and not every engine starts it again.
    await startAll(false);
    return await writeState(session.home, { ...latest, stopped: undefined }, ctx);
  };
  const started = await withPlaneLock(session, start, ctx).catch((error: unknown) => {
    if (!hasCode(error, "AddressInUse", "PortInUse", "NotFound")) throw error;
  });
  return started ?? ensurePlane(session, engine, { providers: [], existing: true }, ctx);
}

export function mayBeStarting({ labels, state, startedAt = "" }: Container, now: number): boolean {
  const serves = servesApi(labels[LABEL.part]);
  return serves && (state === "restarting" || now - Date.parse(startedAt) < START_TIMEOUT_MS);
}

/** The providers first, and etcd last, so that none has to wait for another that is gone. */
export function stopPlane(session: Session, { runtime }: Engine, ctx: Context): Promise<void> {
  const work = async (ctx: Context): Promise<void> => {
    const state = await readState(session.home);
    if (!state) return;
    await writeState(session.home, { ...state, stopped: true }, ctx);
    session.progress.phase("Stopping the management plane");
    const containers = await new Parts(runtime, state.id).list(ctx);
    const turnOf = (part = ""): number => ["apiserver", "etcd"].indexOf(part);
    for (const turn of [-1, 0, 1]) {
      const due = containers.filter(({ labels }) => turnOf(labels[LABEL.part]) === turn);
      await allSettled(due.map(({ name }) => runtime.stop(name, ctx)));
    }
  };
  return withPlaneLock(session, work, ctx);
}
