import type { Machine } from "../../api/core.js";
import type { InfraMachine } from "../../api/kinds.js";
import { CORE, OURS } from "../../api/names.js";
import { keyOf } from "../../base/objects.js";
import type { Environment } from "../environment.js";
import { ownerMachine } from "../relations.js";

const GROUP_LABELS = [CORE.deploymentName, CORE.poolName, CORE.setName, CORE.controlPlane];

/** Machines that nothing owns make one group for each Cluster. */
function groupOf({ metadata: { namespace, labels = {} }, spec }: Machine): string {
  const label = GROUP_LABELS.find((name) => name in labels) ?? "";
  return [namespace, spec.clusterName, label, labels[label]].join("/");
}

export function ordinalOf({ metadata }: InfraMachine): number | undefined {
  const ordinal = Number(metadata.annotations?.[OURS.ordinal]);
  return ordinal > 0 ? ordinal : undefined;
}

/**
 * Numbers a group's machines in the order in which we meet them. Their names are random, so it is the number that makes
 * a seed mean the same in each run, and that says who is next when there is room.
 */
export class Ordinals {
  readonly #env: Environment;
  /** By key: what we have given out, which the cached objects may not show yet. */
  readonly #given = new Map<string, number>();
  /** By group. It outlasts a machine, so that its replacement does not draw the same lot. */
  readonly #highest = new Map<string, number>();

  constructor(env: Environment) {
    this.#env = env;
  }

  /** The same for each call, until the machine is forgotten. */
  assign(infraMachine: InfraMachine, machine: Machine): number {
    const known = this.#of(infraMachine);
    if (known) return known;
    const group = groupOf(machine);
    const highest =
      this.#highest.get(group) ?? Math.max(0, ...this.#members(group).map((other) => this.#of(other) ?? 0));
    this.#highest.set(group, highest + 1);
    this.#given.set(keyOf(infraMachine.metadata), highest + 1);
    return highest + 1;
  }

  /** How many of its group came before it and are still there. One with no number predates the faults. */
  ahead(infraMachine: InfraMachine, machine: Machine): number {
    const own = this.#of(infraMachine) ?? 0;
    return this.#members(groupOf(machine)).filter(
      (other) => (this.#of(other) ?? (other.spec?.providerID ? 0 : Infinity)) < own,
    ).length;
  }

  forget(key: string): void {
    this.#given.delete(key);
  }

  forgetCluster(key: string): void {
    for (const group of this.#highest.keys()) if (group.startsWith(`${key}/`)) this.#highest.delete(group);
  }

  #of(infraMachine: InfraMachine): number | undefined {
    return ordinalOf(infraMachine) ?? this.#given.get(keyOf(infraMachine.metadata));
  }

  #members(group: string): InfraMachine[] {
    return this.#env
      .each("machines")
      .flatMap((informer) => informer.list())
      .filter((other) => {
        const machine = ownerMachine(this.#env, other);
        return machine && groupOf(machine) === group;
      });
  }
}
