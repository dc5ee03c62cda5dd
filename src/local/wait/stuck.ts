import type { Cluster, Machine, WorkerGroup } from "../../api/core.js";
import { roleOf } from "../../api/kinds.js";
import { ENGINE_UNAVAILABLE, MACHINE_CONDITION, OURS, REFUSED, STUCK_REASON } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { signatureOf } from "../../base/failures.js";
import { anyVersion, isDeleting, resourceOf, type Condition } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import type { Pending } from "../../base/watch.js";
import type { KubeClient } from "../../kube/client.js";
import { isTrue, type WithConditions } from "../../kube/conditions.js";
import {
  controlPlaneOf,
  groupsOf,
  infraClusterOf,
  infraMachineOf,
  infraPoolOf,
  machinesOf,
} from "../view/groups.js";
import { waitOn, type Wait } from "../view/machine.js";
import type { PlaneObjects } from "../view/objects.js";

/** When a wait is to give up before its time-out. */

/** Just after a change, the conditions are those from before it. */
const STUCK_MS = 3000;
/** For a failure that may pass, such as a restart of the engine or of a webhook. */
const UNCHANGED_MS = 45_000;
const SHOWN_WAITS = 5;

export const STUCK_REMEDY =
  "Correct the cause, then run the command again. `capd doctor` checks the host, `capd logs DIR` collects the logs, and `capd kubeconfig --management` gives kubectl access to these objects.";

/** The cluster's infra cluster, and these groups and machines with their infrastructure. */
export function objectsOfGroups(
  objects: PlaneObjects,
  cluster: Cluster,
  groups: readonly WorkerGroup[],
  machines: readonly Machine[],
): WithConditions[] {
  return [
    infraClusterOf(objects, cluster),
    ...groups.flatMap((group) => [group, infraPoolOf(objects, group)]),
    ...machines.flatMap((machine) => [machine, infraMachineOf(objects, machine)]),
  ].filter((object) => object !== undefined);
}

export function objectsOf(objects: PlaneObjects, cluster: Cluster): WithConditions[] {
  const members = objectsOfGroups(objects, cluster, groupsOf(objects, cluster), machinesOf(objects, cluster));
  return [cluster, controlPlaneOf(objects, cluster), ...members].filter((object) => object !== undefined);
}

/** Cluster API's controllers have no reason for most of their failures, and tell them only in words. */
function isFailure(object: WithConditions, { type, status, reason, message }: Condition): boolean {
  if (reason === ENGINE_UNAVAILABLE) return true;
  if (isDeleting(object)) return false;
  if (type === "ScalingUp") return status === "True" && /Template (does|do) not exist/.test(message);
  if (status === "True") return false;
  switch (type) {
    case "TopologyReconciled":
      return reason === "ReconcileFailed";
    case "InfrastructureReady":
    case "ControlPlaneAvailable":
    case "BootstrapConfigReady":
      return /^Failed to |^\w+ does not exist$/.test(message);
    case MACHINE_CONDITION.podNetwork:
      // The manager cannot read the cluster's Nodes. An API server that is only slow does not count.
      return (
        isTrue(object, MACHINE_CONDITION.bootstrap) && /to register: (?!.*no answer within)/.test(message)
      );
    default:
      return reason === REFUSED;
  }
}

export interface PendingWait extends Pending {
  wait: Wait;
}

interface Obstacles {
  waits: readonly Wait[];
  /** Those that a controller has given up on. */
  stuck: readonly Wait[];
  /** Their failures count though no controller calls them stuck, since none counts how often they come. */
  involved: readonly WithConditions[];
}

/** For one wait: tells what is pending of a cluster. The first time, it has what is failing tried again. */
export function trackPending(
  client: KubeClient,
  ctx: Context,
): (cluster: Cluster, obstacles: Obstacles) => Promise<PendingWait[]> {
  const retried = new Set<string>();
  return async ({ metadata: { uid = "" } }, obstacles) => {
    if (!retried.has(uid)) await retryFailing(client, obstacles.involved, ctx);
    retried.add(uid);
    return pendingOf(uid, obstacles);
  };
}

function pendingOf(uid: string, { waits, stuck, involved }: Obstacles): PendingWait[] {
  const failures = involved.flatMap((object) =>
    (object.status?.conditions ?? [])
      .filter((condition) => isFailure(object, condition))
      .map(({ type }) => waitOn(object, type, "")),
  );
  const failing = [...stuck, ...failures].map((wait) =>
    wait.stuck
      ? { wait, key: uid, graceMs: STUCK_MS }
      : {
          wait,
          key: `${uid} ${wait.object} ${wait.condition} ${signatureOf(wait.message)}`,
          graceMs: UNCHANGED_MS,
        },
  );
  const named = new Set(failing.map(({ wait }) => wait.object + wait.condition));
  return [
    ...failing,
    ...waits.filter((wait) => !named.has(wait.object + wait.condition)).map((wait) => ({ wait, key: "" })),
  ];
}

/** For an error's message. */
export function describeWaits(heading: string, pending: readonly PendingWait[]): string {
  const lines = pending
    .slice(0, SHOWN_WAITS)
    .map(
      ({ wait }) =>
        `  ${wait.object}: ${wait.condition} (${wait.reason})\n${wait.message.replace(/^/gm, "    ")}`,
    );
  const others = pending.length - SHOWN_WAITS;
  return [heading, ...lines, ...(others > 0 ? [`  and ${plural(others, "other")}`] : [])].join("\n");
}

/** For the start of a wait: the user may have corrected the cause, and the controller's next try may be a minute away. */
export async function retryFailing(
  client: KubeClient,
  objects: readonly WithConditions[],
  ctx: Context,
  why: string = STUCK_REASON.keepsFailing,
): Promise<void> {
  const patch = { metadata: { annotations: { [OURS.retry]: new Date(ctx.clock.now()).toISOString() } } };
  for (const object of objects) {
    if (!roleOf(object) || !object.status?.conditions?.some(({ reason }) => reason === why)) continue;
    await client
      .patch(resourceOf(object), anyVersion(object), patch, ctx)
      .catch(ignoring("NotFound", "ApiUnavailable"));
  }
}
