import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { randomId } from "../../base/text.js";
import { ensureImages, recordOf, type Engine } from "../host/engine.js";
import { proxyForNodes } from "../host/proxy.js";
import type { Session } from "../host/session.js";
import {
  planeDown,
  readState,
  STATE_FORMAT,
  withPlaneLock,
  writeState,
  type PlaneState,
} from "../host/state.js";
import { DEFAULT_CORE_VERSION, refuseDowngrade, versionOfImage } from "../providers/core-version.js";
import { CORE_PROVIDER, keepProvider, keptNames, loadProviders, settingOf } from "../providers/sources.js";
import type { PlaneSpec } from "../spec/types.js";
import { awaitSteady } from "./components/steady.js";
import { connectPlane } from "./connect.js";
import { createCredentials } from "./credentials.js";
import { applyOwnObjects, startProviders, tendProviders } from "./install.js";
import { Parts } from "./parts.js";
import { ensureApiServer, SERVER_IMAGES, serverImagesOf } from "./servers.js";
import { stopStaleManager } from "./socket.js";
import { noteUse } from "./use.js";

/**
 * Brings the plane to a state in which it takes Clusters, from any other: absent, cut off half-way, stopped,
 * or made by another release. With `existing` it is only repaired, and not made anew if someone has just removed it.
 */
export function ensurePlane(
  session: Session,
  engine: Engine,
  {
    providers: added,
    coreVersion: wanted,
    existing,
    temporary,
    startMs,
    networks = [],
    without,
    inPlace: askedInPlace,
  }: PlaneSpec & { existing?: boolean },
  ctx: Context,
): Promise<PlaneState> {
  const work = async (ctx: Context): Promise<PlaneState> => {
    const found = await readState(session.home);
    if (existing && !found) throw planeDown("the management plane was removed meanwhile");
    const before = found ?? (await newState(engine, ctx));
    if (before.removing) {
      throw new CapdError("PlaneFailed", "the management plane is half removed", {
        remedy: "Finish that with `capd down --all`.",
      });
    }
    const parts = new Parts(engine.runtime, before.id, session.env, startMs);
    if (wanted) refuseDowngrade(wanted, await coreVersionsRun(before, parts, ctx));
    const coreVersion = wanted ?? before.coreVersion;
    // What may be missing is fetched before anything is made.
    const proxy = existing ? before.proxy : proxyOf(session, ctx);
    const inPlace = askedInPlace ?? before.inPlace;
    const setting = { ...settingOf(engine, before.id), proxy, inPlace };
    const all = await loadProviders(session, setting, added, ctx, { coreVersion });
    // A new plane's class has to pass the webhooks of all the built-in ones.
    const providers = all.filter(({ name }) => name !== without || !before.used);
    await ensureImages(
      session,
      engine,
      [...Object.values(serverImagesOf(before)), ...providers.flatMap(({ images }) => images)],
      ctx,
    );

    session.progress.phase("Starting the management plane");
    const chosen = await writeState(
      session.home,
      {
        ...before,
        engine: recordOf(engine),
        coreVersion,
        proxy,
        inPlace,
        networks:
          networks.length > 0 ? [...new Set([...(before.networks ?? []), ...networks])] : before.networks,
        temporary: (found ? found.temporary && (temporary ?? existing) : temporary) || undefined,
        stopped: undefined,
      },
      ctx,
    );
    await stopStaleManager(engine, parts, ctx);
    const state = await startApiServer(session, parts, chosen, ctx);
    using plane = connectPlane(state);
    const [placed] = await Promise.all([
      startProviders(plane, parts, engine, providers, ctx),
      noteUse(engine, parts, ctx).catch((err: unknown) =>
        ctx.log.debug({ err }, "cannot note the plane's use"),
      ),
    ]);
    // Kept even if it turns out to fail, so that the user can look at it, mend it or remove it.
    await allSettled(added.map((provider) => keepProvider(session.home, provider, ctx)));
    if (before.used || networks.length > 0) await tendProviders(plane, parts, all, ctx);
    await applyOwnObjects(plane, parts, placed, without !== undefined, ctx);
    const whole = await writeState(session.home, { ...state, used: true }, ctx);
    const kept = await keptNames(session.home);
    const started = placed.filter(({ provider }) => kept.includes(provider.name));
    await allSettled(started.map(({ provider }) => awaitSteady(parts, provider.name, ctx)));
    return whole;
  };
  return withPlaneLock(session, work, ctx);
}

function proxyOf({ env }: Session, ctx: Context): PlaneState["proxy"] {
  const { variables, unreachable } = proxyForNodes(env);
  for (const name of unreachable)
    ctx.log.warn(
      {},
      `nodes go without ${name}: they cannot reach this host's loopback, so give an address that they can`,
    );
  return variables;
}

/** With none chosen, only the container tells what CAPD_COMPONENTS held. */
async function coreVersionsRun(state: PlaneState, parts: Parts, ctx: Context): Promise<string[]> {
  const container = await parts.runtime.find(parts.nameOf(CORE_PROVIDER), ctx);
  const running = container && versionOfImage(container.image);
  const known = [running, state.used ? state.coreVersion : undefined].filter(
    (version) => version !== undefined,
  );
  return known.length === 0 && state.used ? [DEFAULT_CORE_VERSION] : known;
}

async function newState(engine: Engine, ctx: Context): Promise<PlaneState> {
  return {
    format: STATE_FORMAT,
    id: randomId(),
    engine: recordOf(engine),
    servers: SERVER_IMAGES,
    ...(await createCredentials(ctx.clock)),
  };
}

async function startApiServer(
  session: Session,
  parts: Parts,
  state: PlaneState,
  ctx: Context,
): Promise<PlaneState> {
  return writeState(session.home, { ...state, apiServer: await ensureApiServer(parts, state, ctx) }, ctx);
}
