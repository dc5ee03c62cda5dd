import { MACHINES, type Cluster, type Machine, type MachinePool } from "../../api/core.js";
import type { Family, InfraMachine, InfraPool } from "../../api/kinds.js";
import { CORE, poolLabelValue } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, keyOf, ownerOf, type KubeObject } from "../../base/objects.js";
import type { Environment } from "../environment.js";
import { clusterNamedBy, clusterOf, keyIn, ownerMachinePool } from "../relations.js";

/** An infra pool and what it belongs to. */
export interface PoolScope {
  env: Environment;
  family: Family;
  infraPool: InfraPool;
  /** Absent unless it owns the infra pool and still refers to it. */
  machinePool?: MachinePool;
  cluster?: Cluster;
}

/** One that has its MachinePool and its Cluster. */
export type OwnedPoolScope = Required<PoolScope>;

export interface Member {
  infraMachine: InfraMachine;
  /** Core makes it, once it can reach the workload cluster. */
  machine?: Machine;
}

export interface Membership {
  members: Member[];
  /** Machines whose member is gone. Core may make one for a member just as we remove that. */
  orphans: Machine[];
}

export function scopeOf(env: Environment, family: Family, infraPool: InfraPool): PoolScope {
  const owner = ownerMachinePool(env, infraPool);
  const refers =
    owner &&
    keyIn(family.pools, owner, owner.spec.template?.spec?.infrastructureRef) === keyOf(infraPool.metadata);
  const cluster = owner ? clusterNamedBy(env, owner) : clusterOf(env, infraPool);
  return { env, family, infraPool, machinePool: refers ? owner : undefined, cluster };
}

/** By these core finds the members, and it gives them to their Machines. */
export function memberLabels({ metadata, spec }: MachinePool): Record<string, string> {
  return { [CORE.clusterName]: spec.clusterName, [CORE.poolName]: poolLabelValue(metadata.name) };
}

function membershipOf(
  { family, infraPool, machinePool }: PoolScope,
  infraMachines: readonly InfraMachine[],
  machines: readonly Machine[],
): Membership {
  const labels = machinePool && Object.entries(memberLabels(machinePool));
  const isNear = ({ metadata }: KubeObject): boolean => metadata.namespace === infraPool.metadata.namespace;
  const isLabelled = ({ metadata }: KubeObject): boolean =>
    labels?.every(([key, value]) => metadata.labels?.[key] === value) ?? false;
  const isMember = (object: KubeObject): boolean =>
    labels ? isLabelled(object) : ownerOf(object, family.pools)?.name === infraPool.metadata.name;
  const ours = machines.filter(
    (machine) => isNear(machine) && machine.spec.infrastructureRef.kind === family.machines.kind,
  );
  const byMember = new Map(
    ours.toReversed().map((machine) => [machine.spec.infrastructureRef.name, machine]),
  );
  const members = infraMachines
    .filter((object) => isNear(object) && isMember(object))
    .toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))
    .map((infraMachine) => ({
      infraMachine,
      machine: byMember.get(infraMachine.metadata.name),
    }));
  const matched = new Set(members.map(({ machine }) => machine));
  const isOrphan = (machine: Machine): boolean =>
    isLabelled(machine) && !isDeleting(machine) && !matched.has(machine);
  return { members, orphans: ours.filter(isOrphan) };
}

export function cachedMembership(pool: PoolScope): Membership {
  return membershipOf(pool, pool.env.infra(pool.family.machines).list(), pool.env.machines.list());
}

/**
 * From the server. The copies may lack a member that we have just made or removed, or the mark on the Machine
 * that is to go. Machines come first, so that none is taken for an orphan because its member is new.
 */
export async function liveMembership(pool: PoolScope, ctx: Context): Promise<Membership> {
  const { client } = pool.env;
  const selection = { namespace: pool.infraPool.metadata.namespace, labelSelector: CORE.poolName };
  const machines = await client.list(MACHINES, selection, ctx);
  return membershipOf(pool, (await client.list(pool.family.machines, selection, ctx)).items, machines.items);
}
