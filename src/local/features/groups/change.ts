import { MACHINE_DEPLOYMENTS, MACHINE_POOLS, type Cluster, type WorkerGroup } from "../../../api/core.js";
import { uninterruptible, type Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { isDeleting, isKind, ofKind, resourceOf, type KubeObject } from "../../../base/objects.js";
import type { KubeClient } from "../../../kube/client.js";
import { changeCluster, needsManifests } from "../../plane/change.js";
import { checkName } from "../../spec/defaults.js";
import { parseShapeFlags } from "../../spec/groups/flags.js";
import type { GroupSpec } from "../../spec/groups/objects.js";
import { changesShape, reshape, type ShapeChange } from "../../spec/groups/shape.js";
import type { GroupFlags } from "../../spec/types.js";
import { findGroup, requireGroup } from "../../view/find-group.js";
import { formatShape, storedShape } from "../../view/group-shape.js";
import { addedName, objectNameOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { familyOf, inheritance, sweepParts } from "./parts.js";
import { checkReplicas, setReplicas } from "./replicas.js";
import { checkDevices, checkHost, type Host } from "./room.js";
import { writeGroup } from "./write.js";

export interface GroupChange {
  group: string;
  /** A new group has one if this is absent. */
  replicas?: number;
  pool?: boolean;
  shape: ShapeChange;
}

/** Adds a group or changes one. It does not wait for the machines. */
export function changeGroup(
  client: KubeClient,
  cluster: Cluster,
  change: GroupChange,
  host: Host,
  ctx: Context,
): Promise<WorkerGroup> {
  const { replicas, shape } = change;
  const attempt = async (latest: Cluster, objects: PlaneObjects): Promise<WorkerGroup> => {
    const existing = findGroup(objects, latest, change.group);
    if (existing && change.pool && !isKind(existing, MACHINE_POOLS)) {
      throw new CapdError("InvalidInput", `the group ${change.group} is a MachineDeployment, not a pool`, {
        remedy: "Leave out --pool, or choose another name for the pool.",
      });
    }
    if (!existing || replicas !== undefined) checkReplicas(objects, latest, existing, replicas ?? 1);
    if (existing && keepsShape(existing, shape)) {
      if (replicas !== undefined) await setReplicas(client, latest, existing, replicas, ctx);
      return existing;
    }
    const before = existing
      ? specOf(latest, existing, change.group)
      : await newSpec(client, objects, latest, change, ctx);
    const spec = { ...before, shape: reshape(before.shape, shape) };
    checkHost(spec.shape.settings, host);
    checkDevices(spec.shape.settings, spec.version);
    return writeGroup(client, spec, existing, existing ? replicas : (replicas ?? 1), uninterruptible(ctx));
  };
  return changeCluster(client, cluster, attempt, ctx);
}

/** Such a group is not written again: an earlier release may have rendered its shape otherwise, and its machines would roll. */
function keepsShape(group: WorkerGroup, change: ShapeChange): boolean {
  if (!changesShape(change)) return true;
  const shape = storedShape(group);
  return shape !== undefined && formatShape(reshape(shape, change)) === formatShape(shape);
}

function specOf(cluster: Cluster, existing: WorkerGroup, called: string): GroupSpec {
  const [group, shape] = [addedName(existing), storedShape(existing)];
  if (!group) {
    throw new CapdError(
      "InvalidInput",
      `the group ${called} comes from the cluster's ${cluster.spec?.topology ? "class or " : ""}manifests, so only --replicas applies to it`,
      { remedy: "Give --group a new name, which adds a group of that shape." },
    );
  }
  if (!shape) {
    throw new CapdError("Unsupported", `the shape of ${group} is damaged, or a newer capd wrote it`, {
      remedy: "Upgrade capd, or take the group away with --remove and add it again.",
    });
  }
  const { version } = existing.spec.template?.spec ?? {};
  return { cluster, family: familyOf(cluster), group, pool: isKind(existing, MACHINE_POOLS), shape, version };
}

async function newSpec(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  { group, pool = false }: GroupChange,
  ctx: Context,
): Promise<GroupSpec> {
  const [name, family] = [objectNameOf(cluster, checkName(group, "group name")), familyOf(cluster)];
  if (name.length > 63) {
    throw new CapdError("InvalidInput", `the name ${name} has more than 63 characters`, {
      remedy: "Give the group a shorter name.",
    });
  }
  const holder = [MACHINE_DEPLOYMENTS, MACHINE_POOLS, family.pools]
    .flatMap((kind) => ofKind<KubeObject>(objects, kind))
    .find(
      ({ metadata }) =>
        metadata.name === name &&
        metadata.namespace === cluster.metadata.namespace &&
        // An interrupted command may have left the infra pool.
        (metadata.deletionTimestamp ||
          !metadata.ownerReferences?.some(({ uid }) => uid === cluster.metadata.uid)),
    );
  if (holder) {
    const [code, how] = isDeleting(holder)
      ? (["Conflict", "is still being deleted"] as const)
      : (["InvalidInput", "exists, and is not this group's"] as const);
    throw new CapdError(code, `the ${holder.kind} ${name} ${how}`, {
      remedy: "Give the group another name.",
    });
  }
  const { version, settings } = await inheritance(client, objects, cluster, ctx);
  return { cluster, family, group, pool, version, shape: { settings, labels: {}, taints: [] } };
}

/** Asks for the deletion of a group that `changeGroup` added, with all that it refers to. */
export function removeGroup(
  client: KubeClient,
  cluster: Cluster,
  name: string,
  ctx: Context,
): Promise<WorkerGroup> {
  const attempt = async (latest: Cluster, objects: PlaneObjects): Promise<WorkerGroup> => {
    const group = requireGroup(objects, latest, name);
    const added = addedName(group);
    if (!added)
      throw needsManifests(latest, `has the group ${name} from its class or manifests, not from --group`);
    const whole = uninterruptible(ctx);
    await client.delete(resourceOf(group), group.metadata, whole);
    await sweepParts(client, latest, added, whole);
    return group;
  };
  return changeCluster(client, cluster, attempt, ctx);
}

export function changeOf(flags: GroupFlags): GroupChange {
  const { group, replicas, pool } = flags;
  return { group, replicas, pool, shape: parseShapeFlags(flags) };
}
