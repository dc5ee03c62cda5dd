import type { InfraPool } from "../../api/kinds.js";
import { MACHINE_CONDITION, POOL_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { settingsPath } from "../../api/settings.js";
import { plural } from "../../base/text.js";
import { conditionOf, faulted, isTrue, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { desiredSize, isCurrent, isLeaving, memberSettings, observeMembers } from "./members.js";
import type { Member, OwnedPoolScope, Membership } from "./scope.js";

export function replicasCondition(pool: OwnedPoolScope, { members }: Membership): ConditionUpdate {
  if (!memberSettings(pool).customImage) {
    const remedy = `Set the MachinePool's spec.template.spec.version, or ${settingsPath(pool.infraPool.kind)}.customImage.`;
    return faulted(TYPE, STUCK_REASON.invalid, `There is no node image to use. ${remedy}`);
  }
  const desired = desiredSize(pool);
  const seen = observeMembers(pool, members);
  const done = seen.filter(({ current, ready, leaving }) => current && ready && !leaving).length;
  if (done === desired && seen.length === desired) return met(TYPE, "Ready");
  const outdated = seen.filter(({ current }) => !current).length;
  const waits = members.flatMap((member, index) =>
    seen[index]?.ready && !isLeaving(member) ? [] : [waitOf(member)],
  );
  const lines = [
    `${done} of ${plural(desired, "member")} ready${outdated > 0 ? `, and ${outdated} to be replaced` : ""}`,
    ...waits.slice(0, 3),
  ];
  return unmet(
    TYPE,
    outdated > 0 ? "RollingOut" : seen.length > desired ? "ScalingDown" : "ScalingUp",
    lines.join("\n"),
  );
}

function waitOf(member: Member): string {
  const { infraMachine, machine } = member;
  const own = isTrue(infraMachine, "Ready")
    ? "Waiting for its Node"
    : conditionOf(infraMachine, "Ready")?.message;
  const what = isLeaving(member)
    ? "Being drained and removed"
    : machine
      ? (own ?? "Starting")
      : "Waiting for its Machine, which is made once the control plane answers";
  return `* ${infraMachine.metadata.name}: ${what.replace(/^\* /, "").split("\n")[0]}`;
}

export function statusFields(pool: OwnedPoolScope, { members }: Membership): InfraPool["status"] {
  const { family, infraPool, machinePool } = pool;
  const provisioned = members.filter(({ infraMachine }) => infraMachine.spec?.providerID).length;
  // Core follows the members only while this is true, so it never goes back.
  const ready = infraPool.status?.ready === true || provisioned >= desiredSize(pool);
  const instances = members.map(({ infraMachine, machine }) => ({
    instanceName: infraMachine.metadata.name,
    providerID: infraMachine.spec?.providerID,
    version: isCurrent(pool, infraMachine) ? machinePool.spec.template?.spec?.version : machine?.spec.version,
    ready: isTrue(infraMachine, "Ready"),
    bootstrapped: isTrue(infraMachine, MACHINE_CONDITION.bootstrap),
    addresses: infraMachine.status?.addresses,
  }));
  return {
    ready,
    initialization: { provisioned: ready },
    replicas: members.length,
    instances,
    infrastructureMachineKind: family.machines.kind,
    observedGeneration: infraPool.metadata.generation,
  };
}
