import { MACHINE_POOLS, MACHINES, type Cluster, type Machine, type MachinePool } from "../../api/core.js";
import type { Family, InfraMachine, InfraPool } from "../../api/kinds.js";
import { CORE, poolLabelValue } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { isDeleting, keyOf, ownerOf, siblingKey, type KubeObject } from "../../base/objects.js";
import { Environment } from "../environment.js";
import { clusterOf, keyIn } from "../relations.js";

/** An infra pool and what it belongs to. */
export interface Pool {
  family: Family;
  infraPool: InfraPool;
  /** Absent unless it owns the infra pool and still refers to it. */
  machinePool?: MachinePool;
  cluster?: Cluster;
}

/** One that has its MachinePool and its Cluster. */
export type OwnedPool = Required<Pool>;

export interface Entry {
  infraMachine: InfraMachine;
  /** Core makes it, once it can reach the workload cluster. */
  machine?: Machine;
}

export interface Roster {
  entries: Entry[];
  /** Machines whose member is gone. Core may make one for a member just as we remove that. */
  strays: Machine[];
}

export function poolOf(env: Environment, family: Family, infraPool: InfraPool): Pool {
  const owner = env.machinePools.get(siblingKey(infraPool, ownerOf(infraPool, MACHINE_POOLS)?.name ?? ""));
  const refers =
    owner &&
    keyIn(family.pools, owner, owner.spec.template?.spec?.infrastructureRef) === keyOf(infraPool.metadata);
  const cluster = owner
    ? env.clusters.get(siblingKey(owner, owner.spec.clusterName))
    : clusterOf(env, infraPool);
  return { family, infraPool, machinePool: refers ? owner : undefined, cluster };
}

/** By these core finds the members, and it gives them to their Machines. */
export function memberLabels({ metadata, spec }: MachinePool): Record<string, string> {
  return { [CORE.clusterName]: spec.clusterName, [CORE.poolName]: poolLabelValue(metadata.name) };
}

function rosterOf(
  { family, infraPool, machinePool }: Pool,
  infraMachines: readonly InfraMachine[],
  machines: readonly Machine[],
): Roster {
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
  const entries = infraMachines
    .filter((object) => isNear(object) && isMember(object))
    .toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name))
    .map((infraMachine) => ({
      infraMachine,
      machine: byMember.get(infraMachine.metadata.name),
    }));
  const matched = new Set(entries.map(({ machine }) => machine));
  const isStray = (machine: Machine): boolean =>
    isLabelled(machine) && !isDeleting(machine) && !matched.has(machine);
  return { entries, strays: ours.filter(isStray) };
}

export function cachedRoster(env: Environment, pool: Pool): Roster {
  return rosterOf(pool, env.infra(pool.family.machines).list(), env.machines.list());
}

/**
 * From the server. The copies may lack a member that we have just made or removed, or the mark on the Machine
 * that is to go. Machines come first, so that none is taken for a stray because its member is new.
 */
export async function freshRoster({ client }: Environment, pool: Pool, ctx: Context): Promise<Roster> {
  const selection = { namespace: pool.infraPool.metadata.namespace, labelSelector: CORE.poolName };
  const machines = await client.list(MACHINES, selection, ctx);
  return rosterOf(pool, (await client.list(pool.family.machines, selection, ctx)).items, machines.items);
}
