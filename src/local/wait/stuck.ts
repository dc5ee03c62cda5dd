import type { Cluster, Machine, WorkerGroup } from "../../api/core.js";
import { roleOf } from "../../api/kinds.js";
import { ENGINE_UNAVAILABLE, MACHINE_CONDITION, OURS, REFUSED, STUCK_REASON } from "../../api/names.js";
import { timestamp } from "../../base/clock.js";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { signatureOf } from "../../base/failures.js";
import { isDeleting, resourceOf, type Condition } from "../../base/objects.js";
import { plural } from "../../base/text.js";
import type { KubeClient } from "../../kube/client.js";
import { isTrue, type WithConditions } from "../../kube/conditions.js";
import { controlPlaneOf, groupsOf, infraPoolOf, machinesOf } from "../view/groups.js";
import { waitOn, type Wait } from "../view/machine.js";
import { referredInfra, type PlaneObjects } from "../view/objects.js";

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
    referredInfra(objects, "clusters", cluster, cluster.spec?.infrastructureRef),
    ...groups.flatMap((group) => [group, infraPoolOf(objects, group)]),
    ...machines.flatMap((machine) => [
      machine,
      referredInfra(objects, "machines", machine, machine.spec.infrastructureRef),
    ]),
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

/** The failures that no controller calls stuck, since none counts how often they come. */
export function failuresOf(objects: readonly WithConditions[]): Wait[] {
  return objects.flatMap((object) =>
    (object.status?.conditions ?? [])
      .filter((condition) => isFailure(object, condition))
      .map(({ type }) => waitOn(object, type, "")),
  );
}

/** Since when each failure has been seen at every look. */
export type Sightings = ReadonlyMap<string, number>;

/** Of the failures at this look, stuck or not, `lasting` are those that it is no use to wait out. */
export function sight(
  before: Sightings,
  failures: readonly Wait[],
  now: number,
): { sightings: Sightings; lasting: Wait[] } {
  const keyOf = ({ stuck, object, condition, message }: Wait): string =>
    stuck ? "stuck" : `${object} ${condition} ${signatureOf(message)}`;
  const sightings = new Map(failures.map(keyOf).map((key) => [key, before.get(key) ?? now]));
  const lasting = failures.filter(
    (wait) => now - (sightings.get(keyOf(wait)) ?? now) >= (wait.stuck ? STUCK_MS : UNCHANGED_MS),
  );
  return { sightings, lasting };
}

/** For an error's message, indented. */
export function describeWaits(waits: readonly Wait[]): string[] {
  const lines = waits
    .slice(0, SHOWN_WAITS)
    .map(
      (wait) =>
        `  ${wait.object}: ${wait.condition} (${wait.reason})\n${wait.message.replace(/^/gm, "    ")}`,
    );
  const others = waits.length - SHOWN_WAITS;
  return others > 0 ? [...lines, `  and ${plural(others, "other")}`] : lines;
}

/** For the start of a wait: the user may have corrected the cause, and the controller's next try may be a minute away. */
export async function retryFailing(
  client: KubeClient,
  objects: readonly WithConditions[],
  ctx: Context,
): Promise<void> {
  const patch = { metadata: { annotations: { [OURS.retry]: timestamp(ctx.clock) } } };
  for (const object of objects) {
    const failing = object.status?.conditions?.some(({ reason }) => reason === STUCK_REASON.keepsFailing);
    if (!failing || !roleOf(object)) continue;
    const anyVersion = { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
    await client
      .patch(resourceOf(object), anyVersion, patch, ctx)
      .catch(ignoring("NotFound", "ApiUnavailable"));
  }
}
