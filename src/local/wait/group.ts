import { MACHINE_POOLS, type Cluster, type Machine, type WorkerGroup } from "../../api/core.js";
import { FAULT_CONDITION, OURS, POOL_CONDITION, STUCK_REASON } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { isKind, keyOf, ofKind, resourceOf } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import { watchUntil } from "../../base/watch.js";
import type { KubeClient } from "../../kube/client.js";
import { isTrue, type WithConditions } from "../../kube/conditions.js";
import type { Progress } from "../host/session.js";
import { foundationWait } from "../view/cluster-waits.js";
import { clusterView, type ClusterView } from "../view/cluster.js";
import { desiredSize } from "../view/group.js";
import { addedName, infraMachineOf, infraPoolOf, isMember, machinesOf } from "../view/groups.js";
import { waitOn, type MachineView, type Wait } from "../view/machine.js";
import type { PlaneObjects } from "../view/objects.js";
import { clusterChanges, type ClusterObjects } from "./changes.js";
import { describeWaits, objectsOfGroups, STUCK_REMEDY, trackPending, type PendingWait } from "./stuck.js";

export interface GroupGoal {
  cluster: Cluster;
  group: WorkerGroup;
  until: "settled" | "gone";
  timeoutMs: number;
}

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
export async function waitForGroup(
  client: KubeClient,
  goal: GroupGoal,
  progress: Progress,
  ctx: Context,
): Promise<ClusterView> {
  const { timeoutMs } = goal;
  const pendingOf = trackPending(client, ctx);
  const check = async ({ objects, cluster }: ClusterObjects): Promise<PendingWait[]> => {
    const view = clusterView(objects, cluster);
    const { done, members, due, involved, pool } = standing(objects, cluster, view, goal);
    progress.clusters([{ ...view, waitingFor: undefined, machines: members }]);
    if (done) return [];
    const waitsOf = (machines: readonly MachineView[]): Wait[] =>
      [foundationWait(objects, cluster), pool, ...machines.map(({ waitingFor }) => waitingFor)].filter(
        (wait) => wait !== undefined,
      );
    const stuck = waitsOf(members.filter((member) => member.state === "Deleting" || due.has(member))).filter(
      (wait) => wait.stuck && !isDeliberate(wait),
    );
    const size = waitOn(
      { ...goal.group, status: {} },
      "MachinesReady",
      `It has ${plural(members.length, "Machine")}`,
    );
    return pendingOf(cluster, { waits: [...waitsOf(members), size], stuck, involved });
  };
  const error = (pending: readonly PendingWait[], stuck: boolean): Error => failure(goal, pending, stuck);
  const last = await watchUntil(
    clusterChanges(client, goal.cluster, ctx, timeoutMs),
    { timeoutMs, check, error },
    ctx,
  );
  return clusterView(last.objects, last.cluster);
}

function isDeliberate(wait: Wait | undefined): boolean {
  return wait?.stuck === true && (wait.condition === FAULT_CONDITION || DELIBERATE.includes(wait.reason));
}

interface Standing {
  done: boolean;
  members: MachineView[];
  /** The members that have to turn Ready. While there are too many, one that failed may be the next to go. */
  due: ReadonlySet<MachineView>;
  /** Those whose failures hold the group up. */
  involved: WithConditions[];
  /** What its pool waits for, if it has one. */
  pool?: Wait;
}

function standing(objects: PlaneObjects, cluster: Cluster, view: ClusterView, goal: GroupGoal): Standing {
  const group = ofKind(objects, resourceOf(goal.group)).find(
    ({ metadata }) => keyOf(metadata) === keyOf(goal.group.metadata),
  );
  const machines = machinesOf(objects, cluster).filter((machine) => isMember(machine, goal.group));
  const viewsOf = (some: readonly Machine[]): MachineView[] => {
    const names = new Set(some.map(({ metadata }) => metadata.name));
    return view.machines.filter(({ name }) => names.has(name));
  };
  const members = viewsOf(machines);
  const involved = [
    // An added group is outside the Cluster's topology.
    ...(addedName(goal.group) ? [] : [cluster]),
    ...objectsOfGroups(objects, cluster, group ? [group] : [], machines),
  ];
  if (goal.until === "gone")
    return { done: !group && members.length === 0, members, due: new Set(), involved };
  if (!group) {
    throw new CapdError(
      "NotFound",
      `the ${goal.group.kind} ${goal.group.metadata.name} was deleted meanwhile`,
      {
        remedy: "Run the command again to add it anew.",
      },
    );
  }
  const current = viewsOf(machines.filter((machine) => isCurrent(objects, machine, group)));
  const size = desiredSize(cluster, group);
  const done =
    members.length === size &&
    current.length === size &&
    members.every(({ state, waitingFor }) => state === "Ready" || isDeliberate(waitingFor));
  const infraPool = infraPoolOf(objects, group);
  const pool =
    infraPool && !isTrue(infraPool, POOL_CONDITION)
      ? waitOn(infraPool, POOL_CONDITION, "Waiting for the pool's members")
      : undefined;
  return { done, members, due: new Set(current.length > size ? [] : current), involved, pool };
}

/** Each shape of an added group has templates of its own. */
function isCurrent(objects: PlaneObjects, machine: Machine, group: WorkerGroup): boolean {
  if (!addedName(group)) return true;
  const infraMachine = infraMachineOf(objects, machine);
  const { annotations } = infraMachine?.metadata ?? {};
  const { infrastructureRef, bootstrap: { configRef } = {} } = group.spec.template?.spec ?? {};
  return isKind(group, MACHINE_POOLS)
    ? annotations?.[OURS.bootstrap] === `${configRef?.kind}/${configRef?.name}`
    : annotations?.[CLONED_FROM] === infrastructureRef?.name;
}

function failure(
  { cluster, group, until, timeoutMs }: GroupGoal,
  pending: readonly PendingWait[],
  stuck: boolean,
): CapdError {
  const what = stuck
    ? `cannot ${until === "gone" ? "be removed" : "get its machines"}`
    : `${until === "gone" ? "is not gone" : "has not settled"} after ${formatDuration(timeoutMs)}`;
  const message = describeWaits(`the ${group.kind} ${group.metadata.name} ${what}`, pending);
  return new CapdError(stuck ? "ClusterFailed" : "Timeout", message, {
    remedy: stuck
      ? STUCK_REMEDY
      : `The work goes on: \`capd status ${cluster.metadata.name} --watch\` shows it.`,
  });
}
