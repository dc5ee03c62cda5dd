import type { InfraPool } from "../../api/kinds.js";
import { MACHINE_CONDITION, POOL_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { settingsPath } from "../../api/settings.js";
import { plural } from "../../base/text.js";
import { conditionOf, faulted, isTrue, met, unmet, type Verdict } from "../../kube/conditions.js";
import { Environment } from "../environment.js";
import { desiredSize, isCurrent, isLeaving, memberSettings, membersOf } from "./members.js";
import type { Entry, OwnedPool, Roster } from "./roster.js";

export function replicasVerdict(env: Environment, pool: OwnedPool, { entries }: Roster): Verdict {
  if (!memberSettings(pool).customImage) {
    const remedy = `Set the MachinePool's spec.template.spec.version, or ${settingsPath(pool.infraPool.kind)}.customImage.`;
    return faulted(TYPE, STUCK_REASON.invalid, `There is no node image to use. ${remedy}`);
  }
  const desired = desiredSize(pool);
  const members = membersOf(env, pool, entries);
  const done = members.filter(({ current, ready, leaving }) => current && ready && !leaving).length;
  if (done === desired && members.length === desired) return met(TYPE, "Ready");
  const outdated = members.filter(({ current }) => !current).length;
  const waits = entries.flatMap((entry, index) =>
    members[index]?.ready && !isLeaving(entry) ? [] : [waitOf(entry)],
  );
  const lines = [
    `${done} of ${plural(desired, "member")} ready${outdated > 0 ? `, and ${outdated} to be replaced` : ""}`,
    ...waits.slice(0, 3),
  ];
  return unmet(
    TYPE,
    outdated > 0 ? "RollingOut" : members.length > desired ? "ScalingDown" : "ScalingUp",
    lines.join("\n"),
  );
}

function waitOf(entry: Entry): string {
  const { infraMachine, machine } = entry;
  const own = isTrue(infraMachine, "Ready")
    ? "Waiting for its Node"
    : conditionOf(infraMachine, "Ready")?.message;
  const what = isLeaving(entry)
    ? "Being drained and removed"
    : machine
      ? (own ?? "Starting")
      : "Waiting for its Machine, which is made once the control plane answers";
  return `* ${infraMachine.metadata.name}: ${what.replace(/^\* /, "").split("\n")[0]}`;
}

export function statusFields(env: Environment, pool: OwnedPool, { entries }: Roster): InfraPool["status"] {
  const { family, infraPool, machinePool } = pool;
  const provisioned = entries.filter(({ infraMachine }) => infraMachine.spec?.providerID).length;
  // Core follows the members only while this is true, so it never goes back.
  const ready = infraPool.status?.ready === true || provisioned >= desiredSize(pool);
  const instances = entries.map(({ infraMachine, machine }) => ({
    instanceName: infraMachine.metadata.name,
    providerID: infraMachine.spec?.providerID,
    version: isCurrent(env, pool, infraMachine)
      ? machinePool.spec.template?.spec?.version
      : machine?.spec.version,
    ready: isTrue(infraMachine, "Ready"),
    bootstrapped: isTrue(infraMachine, MACHINE_CONDITION.bootstrap),
    addresses: infraMachine.status?.addresses,
  }));
  return {
    ready,
    initialization: { provisioned: ready },
    replicas: entries.length,
    instances,
    infrastructureMachineKind: family.machines.kind,
    observedGeneration: infraPool.metadata.generation,
  };
}
