import coerce from "semver/functions/coerce.js";
import type { Cluster, Topology, WorkerGroup } from "../../../api/core.js";
import { kindIn } from "../../../api/kinds.js";
import { machineSettings, poolSettings } from "../../../api/settings.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import type { KubeObject } from "../../../base/objects.js";
import { KubeClient } from "../../../kube/client.js";
import { nodeImage } from "../../../node/spec.js";
import { needsManifests } from "../../plane/change.js";
import { isOfOurClass, overridesOf, variablesIn, type Holder } from "../../spec/topology.js";
import { storedShape } from "../../view/group-shape.js";
import { addedName, controlPlaneOf, groupsOf, infraPoolOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";

/** kubeadm takes one minor version at a time, and forward only. */
export function checkStep(from: string, to: string): void {
  const [present, next] = [coerce(from), coerce(to)];
  // Cluster API's own webhooks refuse what is no version.
  if (!present || !next) return;
  if (next.compare(present) < 0) {
    throw new CapdError(
      "InvalidInput",
      `${to} is older than the cluster's ${from}, and Kubernetes cannot be downgraded`,
      {
        remedy: `Create another cluster, with \`capd up NAME --version ${to}\`.`,
      },
    );
  }
  if (next.major === present.major && next.minor <= present.minor + 1) return;
  throw new CapdError("InvalidInput", `${to} is more than one minor version after the cluster's ${from}`, {
    remedy: `Upgrade to a version of v${present.major}.${present.minor + 1} first.`,
  });
}

export function refusePinnedGroup(group: WorkerGroup): void {
  const image = storedShape(group)?.settings.customImage;
  if (!image) return;
  throw new CapdError("InvalidInput", `the group ${addedName(group)} has the customImage ${image}`, {
    remedy: "Take it away with `capd scale --group GROUP --remove`, and add it again after the upgrade.",
  });
}

/** With a customImage, machines would be rolled to the new version in name alone. */
export async function refusePinnedImages(
  client: KubeClient,
  objects: PlaneObjects,
  cluster: Cluster,
  ctx: Context,
): Promise<void> {
  const groups = groupsOf(objects, cluster);
  const refuse = ({ kind, metadata }: KubeObject, image: string | undefined): void => {
    if (image) throw needsManifests(cluster, `has the customImage ${image} in the ${kind} ${metadata.name}`);
  };
  for (const pool of groups.flatMap((group) => infraPoolOf(objects, group) ?? []))
    refuse(pool, poolSettings(pool.spec).customImage);
  const references = [
    controlPlaneOf(objects, cluster)?.spec.machineTemplate?.spec?.infrastructureRef,
    ...groups.map(({ spec }) => spec.template?.spec?.infrastructureRef),
  ];
  for (const reference of references) {
    const kind = kindIn("machineTemplates", reference);
    const template =
      reference && kind && (await client.get(kind, { ...cluster.metadata, name: reference.name }, ctx));
    if (template) refuse(template, machineSettings(template.spec?.template.spec).customImage);
  }
}

/** For an upgrade. The published image, named with its digest, gives way to the next version's. Any other is in the way. */
export function unpinned(cluster: Cluster): Partial<Topology> {
  const { topology } = cluster.spec ?? {};
  if (!topology || !isOfOurClass(cluster)) return {};
  const free = <T extends Holder>(holder: T): T => {
    const { machine, kubeadm } = variablesIn(holder);
    if (!machine?.customImage) return holder;
    // An empty variable would count as absent, which comes to the same.
    if (machine.customImage.split("@")[0] === nodeImage(topology.version))
      return { ...holder, ...overridesOf({ machine: { ...machine, customImage: undefined }, kubeadm }) };
    throw new CapdError(
      "InvalidInput",
      `the cluster ${cluster.metadata.name} has the node image ${machine.customImage}, which holds one version`,
      {
        remedy: "Create another cluster, from an image of the new version.",
      },
    );
  };
  const groups = topology.workers?.machineDeployments;
  return {
    controlPlane: free(topology.controlPlane ?? {}),
    ...(groups && { workers: { machineDeployments: groups.map(free) } }),
  };
}
