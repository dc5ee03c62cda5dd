import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { LABEL, LABEL_FORMAT } from "../../base/labels.js";
import { releaseNetwork } from "../../network/networks.js";
import type { Container, ContainerRuntime } from "../../runtime/types.js";
import { abandonedAmong } from "../features/prune/abandoned.js";
import { leftoversAmong, type Leftover } from "../features/prune/leftovers.js";
import { connectEngine } from "../host/engine.js";
import { removeWithStorage } from "../host/removal.js";
import type { Session } from "../host/session.js";
import { readState } from "../host/state.js";
import { withPlane } from "../plane/open.js";
import { Parts } from "../plane/parts.js";
import { cacheVolume, dataVolume } from "../plane/servers.js";
import { lastUse } from "../plane/use.js";
import { listObjects } from "../view/objects.js";

const OURS = { [LABEL.format]: LABEL_FORMAT };

async function survey(
  session: Session,
  runtime: ContainerRuntime,
  ctx: Context,
): Promise<{ leftovers: Leftover[]; containers: Container[] }> {
  const containers = await runtime.list(OURS, ctx);
  const objects = await withPlane(session, "repair", ctx, async (plane) =>
    plane ? listObjects(plane.client, ctx) : [],
  );
  const leftovers = leftoversAmong(containers, (await readState(session.home))?.id, objects);
  for (const { name } of await runtime.listNetworks(OURS, ctx)) {
    if ((await runtime.networkMembers(name, ctx)).length === 0)
      leftovers.push({
        id: name,
        kind: "network",
        name,
        containers: [],
        running: 0,
        note: "No container is on it",
      });
  }
  for (const id of (await runtime.listOrphans?.(ctx)) ?? [])
    leftovers.push({
      id,
      kind: "data",
      name: id,
      containers: [],
      running: 0,
      note: "Of a container that the engine removed, so nothing can use it",
    });
  return { leftovers, containers };
}

export async function listLeftovers(session: Session, ctx: Context): Promise<Leftover[]> {
  return (await survey(session, (await connectEngine(session, ctx)).runtime, ctx)).leftovers;
}

/** All or none: an id that is not a leftover's refuses the call. Networks of ours that this empties go too. */
export async function prune(session: Session, ids: readonly string[], ctx: Context): Promise<Leftover[]> {
  const { runtime } = await connectEngine(session, ctx);
  const { leftovers, containers } = await survey(session, runtime, ctx);
  const unknown = ids.filter((id) => !leftovers.some((leftover) => leftover.id === id));
  if (unknown.length > 0) {
    throw new CapdError(
      "NotFound",
      `no leftover has the id ${unknown.join(" or ")}, and nothing was removed`,
      {
        remedy: "`capd prune` lists their ids. A cluster that `capd ls` shows is removed with `capd down`.",
      },
    );
  }
  return remove(
    runtime,
    leftovers.filter(({ id }) => ids.includes(id)),
    containers,
    ctx,
  );
}

/** Removes the leftovers that nobody has used for that long. */
export async function pruneOlder(session: Session, ageMs: number, ctx: Context): Promise<Leftover[]> {
  const { runtime } = await connectEngine(session, ctx);
  const { leftovers } = await survey(session, runtime, ctx);
  const planes = leftovers.filter(({ kind }) => kind === "plane");
  const evidence = {
    containers: await runtime.list({}, ctx),
    uses: new Map(
      await allSettled(
        planes.map(async ({ id }) => [id, await lastUse(new Parts(runtime, id), ctx)] as const),
      ),
    ),
    own: (await readState(session.home))?.id,
    since: ctx.clock.now() - ageMs,
  };
  return remove(runtime, abandonedAmong(leftovers, evidence), evidence.containers, ctx);
}

async function remove(
  runtime: ContainerRuntime,
  named: Leftover[],
  containers: readonly Container[],
  ctx: Context,
): Promise<Leftover[]> {
  // Planes first, or their controllers would make a load balancer again.
  for (const { id, kind, containers: names } of named.toSorted(
    (a, b) => Number(b.kind === "plane") - Number(a.kind === "plane"),
  )) {
    await removeWithStorage(
      runtime,
      containers.filter(({ name }) => names.includes(name)),
      ctx,
    );
    if (kind === "data") await runtime.removeOrphan?.(id, ctx);
    for (const volume of kind === "plane" ? [cacheVolume, dataVolume] : [])
      await runtime.removeVolume(volume(new Parts(runtime, id)), ctx);
  }
  const networks = named.flatMap(({ kind, name, containers: names }) =>
    kind === "network"
      ? [name]
      : containers.flatMap((container) => (names.includes(container.name) ? container.networks : [])),
  );
  for (const network of new Set(networks)) await releaseNetwork(runtime, network, ctx);
  return named;
}

/**
 * With no plane in CAPD_HOME, the containers of capd's that the engine has all the same, as after that directory was
 * deleted. It needs no engine: with none there are none.
 */
export async function leftoversWithoutPlane(session: Session, ctx: Context): Promise<Leftover[]> {
  if (await readState(session.home)) return [];
  try {
    return (await listLeftovers(session, ctx)).filter(({ containers }) => containers.length > 0);
  } catch (error) {
    ctx.signal.throwIfAborted();
    if (!hasCode(error, "EngineUnavailable")) ctx.log.warn({ err: error }, "cannot look for leftovers");
    return [];
  }
}
