import { MACHINES } from "../../api/core.js";
import { FAULT_CONDITION as TYPE, OURS } from "../../api/names.js";
import { sleep, type Context } from "../../base/context.js";
import { isDeleting, keyOf } from "../../base/objects.js";
import { NODES } from "../../kube/builtins.js";
import type { Verdict } from "../../kube/conditions.js";
import type { Subject } from "../machine/subject.js";
import type { Tools } from "../machine/tools.js";
import { nodeOf } from "../workload/connections.js";

export const INTERRUPTION_OPERATIONS = ["notice", "evict"];
/** How long the Machine's deletion waits for the taint, so that a cluster whose API is down does not hold it up. */
const NOTICE_MS = 2000;

export interface Interruption {
  verdict: Verdict;
  /** The deadline has come: the machine goes, however far its drain has got. */
  over: boolean;
}

/** The annotation `interrupt-at`: taints the Node and deletes the Machine. Undefined for a machine that has none. */
export function interruption(tools: Tools, subject: Subject, ctx: Context): Interruption | undefined {
  const { env, operations, alarms, workloads } = tools;
  const { infraMachine, machine, cluster } = subject;
  const deadline = infraMachine.metadata.annotations?.[OURS.interruptAt] ?? "";
  if (Number.isNaN(Date.parse(deadline))) return undefined;
  const key = keyOf(infraMachine.metadata);

  const workload = cluster && workloads.get(cluster);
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
  return {
    verdict: { type: TYPE, status: "True", reason: "Interrupted", message },
    over: alarms.passed(key, Date.parse(deadline), ctx),
  };
}
