/** What decides whether a cluster that was kept can be handed out. A digest that differs only costs time. */
import type { Cluster } from "../../../api/core.js";
import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { withSortedKeys } from "../../../base/objects.js";
import { digest } from "../../../base/text.js";
import type { Engine } from "../../host/engine.js";
import { DEFAULT_VERSION } from "../../spec/defaults.js";
import { nodeImagesOf } from "../../spec/render.js";
import type { ClusterSpec } from "../../spec/types.js";
import { groupsOf, machinesOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";

/** All that the user has asked of a cluster, with the content of its node images, which may be rebuilt under one name. */
export async function optionsDigest({ runtime }: Engine, spec: ClusterSpec, ctx: Context): Promise<string> {
  const { version = DEFAULT_VERSION, controlPlanes = 1, workers = 0, cni = "builtin", groups } = spec;
  const images = await allSettled(nodeImagesOf(spec, []).map((image) => runtime.imageId(image, ctx)));
  const values = { ...spec.values, warnings: undefined };
  const manifests = spec.manifests?.map(({ object }) => object);
  return digest(withSortedKeys({ version, controlPlanes, workers, cni, groups, values, manifests, images }));
}

/** What a restore does not undo: the cluster's own objects in the plane. */
export function machinesDigest(objects: PlaneObjects, cluster: Cluster): string {
  const groups = groupsOf(objects, cluster).map(({ metadata, spec }) => [metadata.uid, spec] as const);
  const machines = machinesOf(objects, cluster).map(({ metadata }) => metadata.uid ?? "");
  return digest(withSortedKeys([cluster.spec?.topology, Object.fromEntries(groups), machines.toSorted()]));
}

/** In a cluster that nobody uses, these expire. */
const EXPIRING = /^\/registry\/(certificatesigningrequests\/|secrets\/kube-system\/bootstrap-token-)/;
/** And Kubernetes writes to these, so only their names count. */
const CHANGING =
  /^\/registry\/((minions|pods|deployments|replicasets|daemonsets|endpointslices|services\/endpoints)\/|configmaps\/kube-public\/cluster-info$)/;

/** Of the cluster's Kubernetes objects, as a snapshot would hold them. */
export function contentDigest(entries: Readonly<Record<string, string>>): string {
  const lasting = Object.entries(entries).filter(([key]) => !EXPIRING.test(key));
  return digest(lasting.map(([key, value]) => (CHANGING.test(key) ? [key] : [key, value])));
}

export function isOlderThan(ms: number, { metadata }: Cluster, now: number): boolean {
  return now - Date.parse(metadata.creationTimestamp ?? "") > ms;
}
