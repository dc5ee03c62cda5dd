import { MACHINES } from "../../api/core.js";
import { FAULT_CONDITION as TYPE, OURS } from "../../api/names.js";
import { sleep, type Context } from "../../base/context.js";
import { isDeleting } from "../../base/objects.js";
import { NODES } from "../../kube/builtins.js";
import type { ConditionUpdate } from "../../kube/conditions.js";
import type { MachineScope } from "../machine/scope.js";
import { nodeOf } from "../workload/nodes.js";

export const INTERRUPTION_OPERATIONS = ["notice", "evict"];
/** How long the Machine's deletion waits for the taint, so that a cluster whose API is down does not hold it up. */
const NOTICE_MS = 2000;

/** The annotation `interrupt-at`: taints the Node and deletes the Machine. Undefined for a machine with no deadline. */
export function interrupt(
  { env, operations, workloadClusters, key, infraMachine, machine, cluster }: MachineScope,
  deadline: string | undefined,
  ctx: Context,
): ConditionUpdate | undefined {
  if (deadline === undefined) return undefined;
  const workload = cluster && workloadClusters.get(cluster);
  const lacking = (): ReturnType<typeof nodeOf> => {
    const node = workload && nodeOf(workload, infraMachine);
    return node?.spec?.taints?.some((taint) => taint.key === OURS.interrupted) ? undefined : node;
  };
  const taint = async (within: Context): Promise<void> => {
    const node = lacking();
    const taints = [
      ...(node?.spec?.taints ?? []),
      { key: OURS.interrupted, value: "true", effect: "NoSchedule" },
    ];
    if (node) await workload?.client.patch(NODES, node, { spec: { taints } }, within);
  };
  if (lacking()) operations.run(key, { name: "notice", input: workload?.revision, work: taint }, ctx);

  if (machine && !isDeleting(machine)) {
    const evict = {
      name: "evict",
      input: String(lacking() !== undefined),
      async work(within: Context): Promise<void> {
        if (lacking()) await sleep(NOTICE_MS, within);
        await env.client.delete(MACHINES, machine.metadata, within);
      },
    };
    if (!operations.result(key, evict)) operations.run(key, evict, ctx);
  }
  const message = `Deliberately interrupted: it is drained, and goes at ${deadline} at the latest`;
  return { type: TYPE, status: "True", reason: "Interrupted", message };
}
