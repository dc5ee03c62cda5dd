import { MACHINE_POOLS, type Cluster, type Machine, type WorkerGroup } from "../../api/core.js";
import { FAULT_CONDITION, OURS, STUCK_REASON } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { isKind, keyOf, ofKind, resourceOf } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import type { KubeClient } from "../../kube/client.js";
import { foundationWait } from "../clusters/cluster-wait.js";
import { followCluster } from "../clusters/follow.js";
import { addedName, isMember, machinesOf } from "../clusters/groups.js";
import type { MachineView, Wait } from "../clusters/machine-view.js";
import { referredInfra, type Snapshot } from "../clusters/snapshot.js";
import { clusterView, type ClusterView } from "../clusters/view.js";
import type { Progress } from "../session.js";
import { desiredSize } from "./view.js";

export interface GroupGoal {
  cluster: Cluster;
  group: WorkerGroup;
  until: "settled" | "gone";
  timeoutMs: number;
}

/** Just after a change, the conditions are those from before it. */
const FAILURE_GRACE_MS = 3000;
const SHOWN_WAITS = 5;
const CLONED_FROM = "cluster.x-k8s.io/cloned-from-name";
const DELIBERATE: readonly string[] = [
  STUCK_REASON.outOfCapacity,
  STUCK_REASON.deliberateFailure,
  STUCK_REASON.neverJoins,
];

/**
 * Follows one group, whatever the others do. It has settled when it has its number of machines, all of its present
 * shape, and each is Ready or has failed as it was asked to.
 */
export function waitForGroup(
  client: KubeClient,
  goal: GroupGoal,
  progress: Progress,
  ctx: Context,
): Promise<ClusterView> {
  const began = ctx.clock.now();
  let healthyAt = began;
  return followCluster(
    client,
    goal.cluster,
    (snapshot, cluster) => {
      const view = clusterView(snapshot, cluster);
      const { done, members, due } = standing(snapshot, cluster, view, goal);
      progress.clusters([{ ...view, waitingFor: undefined, machines: members }]);
      if (done) return view;

      const foundation = foundationWait(snapshot, cluster);
      const waits = (machines: readonly MachineView[]): Wait[] =>
        [foundation, ...machines.map(({ waitingFor }) => waitingFor)].filter((wait) => wait !== undefined);
      const stuck = waits(due).filter((wait) => wait.stuck && !isDeliberate(wait));
      const now = ctx.clock.now();
      if (stuck.length === 0) healthyAt = now;
      if (now - healthyAt >= FAILURE_GRACE_MS) throw failure(goal, stuck, true);
      if (now - began >= goal.timeoutMs) throw failure(goal, waits(members), false);
      return undefined;
    },
    ctx,
  );
}

function isDeliberate(wait: Wait | undefined): boolean {
  return wait?.stuck === true && (wait.condition === FAULT_CONDITION || DELIBERATE.includes(wait.reason));
}

/** `due` are the members that have to turn Ready. While there are too many, one that failed may be the next to go. */
function standing(
  snapshot: Snapshot,
  cluster: Cluster,
  view: ClusterView,
  goal: GroupGoal,
): { done: boolean; members: MachineView[]; due: MachineView[] } {
  const group = ofKind(snapshot, resourceOf(goal.group)).find(
    ({ metadata }) => keyOf(metadata) === keyOf(goal.group.metadata),
  );
  const machines = machinesOf(snapshot, cluster).filter((machine) => isMember(machine, goal.group));
  const viewsOf = (some: readonly Machine[]): MachineView[] => {
    const names = new Set(some.map(({ metadata }) => metadata.name));
    return view.machines.filter(({ name }) => names.has(name));
  };
  const members = viewsOf(machines);
  if (goal.until === "gone") return { done: !group && members.length === 0, members, due: [] };
  if (!group) {
    throw new CapdError(
      "NotFound",
      `the ${goal.group.kind} ${goal.group.metadata.name} was deleted meanwhile`,
      {
        remedy: "Run the command again to add it anew.",
      },
    );
  }
  const current = viewsOf(machines.filter((machine) => isCurrent(snapshot, machine, group)));
  const size = desiredSize(cluster, group);
  const done =
    members.length === size &&
    current.length === size &&
    members.every(({ state, waitingFor }) => state === "Ready" || isDeliberate(waitingFor));
  return { done, members, due: current.length > size ? [] : current };
}

/** Each shape of an added group has templates of its own. */
function isCurrent(snapshot: Snapshot, machine: Machine, group: WorkerGroup): boolean {
  if (!addedName(group)) return true;
  const infraMachine = referredInfra(snapshot, "machines", machine, machine.spec.infrastructureRef);
  const { annotations } = infraMachine?.metadata ?? {};
  const { infrastructureRef, bootstrap: { configRef } = {} } = group.spec.template?.spec ?? {};
  return isKind(group, MACHINE_POOLS)
    ? annotations?.[OURS.bootstrap] === `${configRef?.kind}/${configRef?.name}`
    : annotations?.[CLONED_FROM] === infrastructureRef?.name;
}

function failure(
  { cluster, group, until, timeoutMs }: GroupGoal,
  waits: readonly Wait[],
  stuck: boolean,
): CapdError {
  const what = stuck
    ? `cannot ${until === "gone" ? "be removed" : "get its machines"}`
    : `${until === "gone" ? "is not gone" : "has not settled"} after ${formatDuration(timeoutMs)}`;
  const lines = waits
    .slice(0, SHOWN_WAITS)
    .map(
      (wait) =>
        `  ${wait.object}: ${wait.condition} (${wait.reason})\n${wait.message.replace(/^/gm, "    ")}`,
    );
  if (waits.length > SHOWN_WAITS) lines.push(`  and ${plural(waits.length - SHOWN_WAITS, "other")}`);
  const message = [`the ${group.kind} ${group.metadata.name} ${what}`, ...lines].join("\n");
  return new CapdError(stuck ? "ClusterFailed" : "Timeout", message, {
    remedy: stuck
      ? "`capd kubeconfig --management` gives kubectl access to these objects."
      : `The work goes on: \`capd status ${cluster.metadata.name} --watch\` shows it.`,
  });
}
