import { isSizedFromOutside } from "../../api/cluster-facts.js";
import type { MachinePool } from "../../api/core.js";
import type { InfraMachine, MachineSpec, NodeSettings } from "../../api/kinds.js";
import { CORE, MACHINE_CONDITION, OBJECT_FORMAT, OURS, STUCK_REASON } from "../../api/names.js";
import { exactSettings, machineSettings, machineSpecFor, poolSettings } from "../../api/settings.js";
import { sizeOf } from "../../api/size.js";
import { isDeleting, referenceTo, sameContent, type Metadata } from "../../base/objects.js";
import { randomId } from "../../base/text.js";
import { conditionOf, isTrue } from "../../kube/conditions.js";
import { nodeImage } from "../../node/spec.js";
import { containerOf } from "../relations.js";
import type { ObservedMember } from "./decide.js";
import { memberLabels, type Member, type OwnedPoolScope } from "./scope.js";

/** What a pool wants of its members, and how each of them measures up. */

export function desiredSize({ infraPool, machinePool }: OwnedPoolScope): number {
  return (
    (isSizedFromOutside(machinePool) ? infraPool.spec?.replicas : undefined) ?? machinePool.spec.replicas ?? 1
  );
}

/** With the image spelt out: a member's Machine has no version, and the MachinePool's may move on. */
export function memberSettings({ infraPool, machinePool }: OwnedPoolScope): NodeSettings {
  const settings = poolSettings(infraPool.spec);
  const version = machinePool.spec.template?.spec?.version;
  return { ...settings, customImage: settings.customImage || (version && nodeImage(version)) };
}

/** By name, not by content: the Secret is written again whenever its token is renewed. */
function bootstrapOf({ spec }: MachinePool): string {
  const { configRef, dataSecretName = "" } = spec.template?.spec?.bootstrap ?? {};
  return configRef ? `${configRef.kind}/${configRef.name}` : `Secret/${dataSecretName}`;
}

export function newMember(
  pool: OwnedPoolScope,
  failureDomain: string | undefined,
): { metadata: Metadata; spec: MachineSpec } {
  const { family, infraPool, machinePool } = pool;
  const filter = infraPool.metadata.labels?.[CORE.watchFilter];
  const metadata = {
    name: `worker-${randomId().slice(0, 6)}`,
    namespace: infraPool.metadata.namespace,
    labels: { ...memberLabels(machinePool), ...(filter && { [CORE.watchFilter]: filter }) },
    annotations: {
      [OURS.format]: OBJECT_FORMAT,
      [OURS.bootstrap]: bootstrapOf(machinePool),
      ...(failureDomain && { [OURS.failureDomain]: failureDomain }),
    },
    ownerReferences: [referenceTo(infraPool)],
  };
  return { metadata, spec: machineSpecFor(family, memberSettings(pool)) };
}

function shapeOf(settings: NodeSettings): object {
  const { preLoadImages, extraMounts, ports, interruptible, simulated } = settings;
  return {
    preLoadImages,
    extraMounts,
    ports,
    interruptible,
    simulated,
    ...sizeOf(settings),
    ...exactSettings(settings),
  };
}

/** Upstream's members name no image and have none of our annotations. What is not known is no reason to replace one. */
export function isCurrent(pool: OwnedPoolScope, infraMachine: InfraMachine): boolean {
  const wanted = memberSettings(pool);
  const settings = machineSettings(infraMachine.spec);
  const { customImage } = settings;
  const image = customImage || containerOf(pool.env, infraMachine)?.image;
  // Upstream adds a digest to the images that it knows.
  const sameImage =
    !image || image === wanted.customImage || (!customImage && image.startsWith(`${wanted.customImage}@`));
  const { [OURS.bootstrap]: bootstrap, [OURS.failureDomain]: domain } =
    infraMachine.metadata.annotations ?? {};
  const { failureDomains = [] } = pool.machinePool.spec;
  return (
    sameImage &&
    sameContent(shapeOf(settings), shapeOf(wanted)) &&
    (bootstrap === undefined || bootstrap === bootstrapOf(pool.machinePool)) &&
    (domain === undefined || failureDomains.length === 0 || failureDomains.includes(domain))
  );
}

export function isLeaving({ infraMachine, machine }: Member): boolean {
  return isDeleting(machine ?? infraMachine);
}

export function observeMembers(pool: OwnedPoolScope, members: readonly Member[]): ObservedMember[] {
  // Where no Node is Ready, as in a cluster with no pod network yet, having joined is all that we can wait for.
  const readyNodes = members.some(({ machine }) => isTrue(machine, "NodeReady"));
  return members.map((member) => {
    const { infraMachine, machine } = member;
    const joined = isTrue(infraMachine, "Ready") && machine?.status?.nodeRef !== undefined;
    return {
      name: infraMachine.metadata.name,
      current: isCurrent(pool, infraMachine),
      ready: joined && (!readyNodes || isTrue(machine, "NodeReady")),
      marked: CORE.deleteMachine in (machine?.metadata.annotations ?? {}),
      lost:
        isDeleting(infraMachine) ||
        conditionOf(infraMachine, MACHINE_CONDITION.container)?.reason === STUCK_REASON.missing ||
        conditionOf(machine, "OwnerRemediated")?.status === "False",
      leaving: isLeaving(member),
      createdAt: infraMachine.metadata.creationTimestamp,
    };
  });
}
