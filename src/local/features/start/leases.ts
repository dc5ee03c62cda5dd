import { eventually } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { ignoring } from "../../../base/errors.js";
import { LEASES, type Lease } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import type { Container } from "../../../runtime/types.js";
import { LEADERS } from "../../wait/serving/nodes.js";

/** Whether its holder's node has been started since the last renewal. Both times are by the clock of the engine's host. */
export function isOrphaned({ metadata, spec }: Lease, nodes: readonly Container[]): boolean {
  const { holderIdentity = "", renewTime = "" } = spec ?? {};
  const { startedAt = "" } = nodes.find(({ name }) => holderIdentity.startsWith(`${name}_`)) ?? {};
  return LEADERS.includes(metadata.name) && Date.parse(renewTime) < Date.parse(startedAt);
}

/** After a restart, the controller manager and the scheduler would wait 15 seconds for their old Leases to run out. */
export async function releaseOrphanedLeases(
  client: KubeClient,
  nodes: readonly Container[],
  timeoutMs: number,
  ctx: Context,
): Promise<void> {
  const release = async (): Promise<void> => {
    const { items } = await client.list(LEASES, { namespace: "kube-system" }, ctx);
    for (const { metadata } of items.filter((lease) => isOrphaned(lease, nodes)))
      await client.delete(LEASES, metadata, ctx, metadata.resourceVersion).catch(ignoring("Conflict"));
  };
  const codes = ["ApiUnavailable", "ApiError", "Forbidden"] as const;
  await eventually(release, { codes, timeoutMs }, ctx).catch(ignoring(...codes));
}
