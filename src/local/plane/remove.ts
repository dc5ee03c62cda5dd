import { kindsOf } from "../../api/kinds.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { hasCode } from "../../base/errors.js";
import { isDiskFull, removeWhole } from "../../base/files.js";
import { LABEL } from "../../base/labels.js";
import type { KubeObject } from "../../base/objects.js";
import { releaseNetwork } from "../../network/networks.js";
import type { Container } from "../../runtime/types.js";
import { NETWORK, type Engine } from "../host/engine.js";
import { autoscalersDirectory, providersDirectory, snapshotsDirectory, statePath } from "../host/home.js";
import { removeWithStorage } from "../host/removal.js";
import type { Session } from "../host/session.js";
import { readState, withPlaneLock, writeState, type PlaneState } from "../host/state.js";
import { forgetContexts } from "../kubeconfig/contexts.js";
import { claimedContainers } from "../view/containers.js";
import { listAll } from "../view/objects.js";
import { connectPlane } from "./connect.js";
import { awaitApiServer } from "./install.js";
import { Parts, servesApi } from "./parts.js";
import { cacheVolume, dataVolume, ensureApiServer } from "./servers.js";

/**
 * Removes the plane and the clusters that it holds, straight from the engine: with the objects' store going
 * too, there is nothing to drain or finalize. If it is cut off, calling it again finishes the job. It needs no
 * free space.
 * Resolves to false if there was no plane, or if `unless`, which is asked under the lock, spared it.
 */
export function removePlane(
  session: Session,
  engine: Engine,
  ctx: Context,
  { unless }: { unless?: (state: PlaneState) => boolean | Promise<boolean> } = {},
): Promise<boolean> {
  const { runtime } = engine;
  const work = async (ctx: Context): Promise<boolean> => {
    const removeAll = (containers: readonly Container[]): Promise<unknown> =>
      allSettled(containers.map(({ name }) => runtime.remove(name, ctx)));
    const state = await readState(session.home);
    if (!state || (await unless?.(state))) return false;
    const parts = new Parts(runtime, state.id);
    session.progress.phase("Removing the management plane and its clusters");
    // The controllers go first, or they would make again what we remove.
    const own = await parts.list(ctx);
    await removeAll(own.filter(({ labels }) => !servesApi(labels[LABEL.part])));

    const doomed = state.removing ?? (await heldContainers(parts, state, ctx)).map(({ id }) => id);
    await writeState(session.home, { ...state, removing: doomed }, ctx).catch((error: unknown) => {
      if (!isDiskFull(error)) throw error;
    });
    const held = (await runtime.list({ [LABEL.cluster]: true }, ctx)).filter(({ id }) => doomed.includes(id));
    await removeWithStorage(runtime, held, ctx);
    await removeAll(await parts.list(ctx));
    for (const id of (await runtime.listOrphans?.(ctx)) ?? []) await runtime.removeOrphan?.(id, ctx);
    // The controllers have joined the network of every cluster that the plane has had.
    const networks = new Set([NETWORK, ...[...own, ...held].flatMap((container) => container.networks)]);
    for (const network of networks) await releaseNetwork(runtime, network, ctx);

    removeWhole(providersDirectory(session.home), ctx);
    removeWhole(autoscalersDirectory(session.home), ctx);
    removeWhole(snapshotsDirectory(session.home), ctx);
    // A kubeconfig is written anew, for which there may be room only now.
    await forgetContexts(session.env, { plane: state.id }, ctx);
    await runtime.removeVolume(cacheVolume(parts), ctx);
    // Last, since without the note a second call has to read the objects again.
    await runtime.removeVolume(dataVolume(parts), ctx);
    removeWhole(statePath(session.home), ctx);
    return true;
  };
  return withPlaneLock(session, work, ctx, { freesSpace: true });
}

/**
 * The plane's objects say which containers are its own, since clusters can move between planes. Only if those
 * cannot be read do we go by the label that says which plane made a container.
 */
async function heldContainers(parts: Parts, state: PlaneState, ctx: Context): Promise<Container[]> {
  const containers = (): Promise<Container[]> => parts.runtime.list({ [LABEL.cluster]: true }, ctx);
  if (!state.used || (await containers()).length === 0) return [];
  try {
    using plane = connectPlane({ ...state, apiServer: await ensureApiServer(parts, state, ctx) });
    await awaitApiServer(plane, parts, ctx);
    const objects = await listAll<KubeObject>(
      plane.client,
      [...kindsOf("clusters"), ...kindsOf("machines")],
      ctx,
    );
    return claimedContainers(objects, await containers());
  } catch (error) {
    if (
      !isDiskFull(error) &&
      !hasCode(error, "PlaneFailed", "NotFound", "ApiUnavailable", "ImageUnavailable")
    )
      throw error;
    ctx.log.warn({ err: error }, "cannot read the plane's objects; removing the clusters that it made");
    return (await containers()).filter(({ labels }) => labels[LABEL.plane] === state.id);
  }
}
