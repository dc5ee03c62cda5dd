import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { isNode, LABEL } from "../../base/labels.js";
import { storageVolumeName } from "../../runtime/names.js";
import type { Container, ContainerRuntime } from "../../runtime/types.js";

/**
 * Removes containers straight from the engine, and the shared storage of each cluster that is left with no node. Load
 * balancers go last, so that a second call still finds that volume by their labels.
 */
export async function removeWithStorage(
  runtime: ContainerRuntime,
  containers: readonly Container[],
  ctx: Context,
): Promise<void> {
  const remove = (some: readonly Container[]): Promise<unknown> =>
    allSettled(some.map(({ name }) => runtime.remove(name, ctx)));
  await remove(containers.filter(isNode));
  for (const id of new Set(containers.flatMap(({ labels }) => labels[LABEL.id] ?? [])))
    if (!(await runtime.list({ [LABEL.id]: id }, ctx)).some(isNode))
      await runtime.removeVolume(storageVolumeName(id), ctx);
  await remove(containers.filter((container) => !isNode(container)));
}
