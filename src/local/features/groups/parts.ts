import { MACHINE_DEPLOYMENTS, MACHINE_POOLS, type Cluster } from "../../../api/core.js";
import { FAMILIES, GROUP, kindIn, type Family, type NodeSettings } from "../../../api/kinds.js";
import { machineSettings } from "../../../api/settings.js";
import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { resourceOf, type KubeObject, type Resource } from "../../../base/objects.js";
import { pairs } from "../../../base/text.js";
import type { KubeClient } from "../../../kube/client.js";
import { nodeImage } from "../../../node/spec.js";
import { needsManifests } from "../../plane/change.js";
import { controlPlaneOf, machinesOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { groupLabels, partKinds } from "../../spec/groups/objects.js";

/** What a group's templates take from their cluster, and the removal of those that it no longer uses. */

function notYet({ metadata }: Cluster, what: string): CapdError {
  // As a conflict it is tried again.
  return new CapdError("Conflict", `the cluster ${metadata.name} has no ${what} yet`, {
    remedy: `\`capd status ${metadata.name}\` shows what it waits for.`,
  });
}

export function familyOf(cluster: Cluster): Family {
  const reference = cluster.spec?.infrastructureRef;
  if (!reference) throw notYet(cluster, "infrastructure");
  const family = FAMILIES.find(
    ({ clusters }) => reference.apiGroup === GROUP && reference.kind === clusters.kind,
  );
  if (!family) throw needsManifests(cluster, `is a ${reference.kind}, to which capd cannot add machines`);
  return family;
}

/** A new group has the control plane's version, image, mounts and preloaded images. */
export async function inheritance(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  ctx: Context,
): Promise<{ version: string; settings: NodeSettings }> {
  const { kind = "KubeadmControlPlane" } = cluster.spec?.controlPlaneRef ?? {};
  if (kind !== "KubeadmControlPlane")
    throw needsManifests(cluster, `has a ${kind}, and capd's groups join by kubeadm`);
  const controlPlane = controlPlaneOf(objects, cluster);
  const version = controlPlane?.spec.version ?? machinesOf(objects, cluster)[0]?.spec.version;
  if (!version) throw notYet(cluster, "control plane");

  const reference = controlPlane?.spec.machineTemplate?.spec?.infrastructureRef;
  const templates = kindIn("machineTemplates", reference);
  const template =
    reference &&
    templates &&
    (await client.get(templates, { ...cluster.metadata, name: reference.name }, ctx));
  const { customImage, extraMounts, preLoadImages } = machineSettings(template?.spec?.template.spec);
  // Upstream's class spells out the usual image, which would tie the group to this version.
  const usual = !customImage || customImage.split("@")[0] === nodeImage(version);
  return { version, settings: { customImage: usual ? undefined : customImage, extraMounts, preLoadImages } };
}

/**
 * Deletes those of a group's templates that it does not refer to now. Cluster API lets a MachineSet that is being
 * rolled away, or deleted, do without its own.
 */
export async function sweepParts(
  client: KubeClient,
  cluster: Cluster,
  name: string,
  ctx: Context,
): Promise<void> {
  const selection = {
    namespace: cluster.metadata.namespace,
    labelSelector: pairs(groupLabels(cluster, name)),
  };
  const list = async <T extends KubeObject>(kinds: readonly Resource<T>[]): Promise<T[]> =>
    (await allSettled(kinds.map((kind) => client.list(kind, selection, ctx)))).flatMap(({ items }) => items);
  const parts = await list(partKinds(familyOf(cluster)));
  const used = (await list([MACHINE_DEPLOYMENTS, MACHINE_POOLS]))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .flatMap(({ spec: { template } }) => [
      template?.spec?.infrastructureRef,
      template?.spec?.bootstrap?.configRef,
      { kind: "Secret", name: template?.spec?.bootstrap?.dataSecretName },
    ]);
  const unused = parts.filter(
    ({ kind, metadata }) =>
      !used.some((reference) => reference?.kind === kind && reference.name === metadata.name) &&
      // The configuration of each Machine has the group's labels too, and goes with that Machine.
      metadata.ownerReferences?.some(({ uid }) => uid === cluster.metadata.uid),
  );
  await allSettled(unused.map((part) => client.delete(resourceOf(part), part.metadata, ctx)));
}
