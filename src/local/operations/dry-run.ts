import { CLUSTERS, type Cluster } from "../../api/core.js";
import { DOCKER } from "../../api/kinds.js";
import type { Context } from "../../base/context.js";
import { ofKind, type Manifest } from "../../base/objects.js";
import { gatewayCrds, gatewayObjects } from "../features/application/ingress.js";
import { changeOf } from "../features/groups/change.js";
import type { Session } from "../host/session.js";
import { classObjects } from "../plane/apply.js";
import { CLASS_NAME } from "../spec/defaults.js";
import { renderGroup } from "../spec/groups/objects.js";
import { reshape } from "../spec/groups/shape.js";
import { cniObjects } from "../spec/pod-network.js";
import { renderCluster, renderManifests } from "../spec/render.js";
import type { ClusterSpec } from "../spec/types.js";
import { withRoots } from "./roots.js";

/** What `up` would store for a new cluster. It asks no engine and no plane. */
export async function dryRun(given: Session, spec: ClusterSpec, ctx: Context): Promise<Manifest[]> {
  const { values, cni, manifests, namespace = "default" } = spec;
  const session = withRoots(given, spec);
  const unknown = [values.registry && "the registry", values.imageCache && "the image cache"].filter(Boolean);
  for (const warning of values.warnings ?? []) ctx.log.warn({}, warning);
  for (const what of unknown)
    ctx.log.warn({}, `the mirror for ${what} is left out: only an engine can give its address`);

  const placed = <T extends Manifest>(object: T, home: string): T => ({
    ...object,
    metadata: { ...object.metadata, namespace: home },
  });
  const own = manifests
    ? renderManifests(spec, []).map(({ object }) => object)
    : [
        ...(await classObjects(CLASS_NAME)).map(({ object }) => placed(object, "default")),
        ...(namespace === "default"
          ? []
          : [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }]),
        placed(renderCluster(spec), namespace),
      ];
  const crds = values.ingress?.gatewayAPI ? await gatewayCrds(session, ctx) : undefined;
  const added = ofKind(own, CLUSTERS).flatMap((cluster) => [
    ...(typeof cni === "object" ? cniObjects(cluster, cni.manifests) : []).map(({ object }) => object),
    ...(crds ? gatewayObjects(cluster, crds) : []).map(({ object }) => object),
    ...(manifests ? [] : groupObjects(cluster, spec)),
  ]);
  if (manifests && spec.groups.length > 0)
    ctx.log.warn(
      {},
      "the groups are left out: with -f, they are made from what Cluster API makes of the manifests",
    );
  // A Cluster that is not stored has no uid to be referred to by.
  return [
    ...own,
    ...added.map((object) => ({ ...object, metadata: { ...object.metadata, ownerReferences: undefined } })),
  ];
}

function groupObjects(cluster: Cluster, { groups, values }: ClusterSpec): Manifest[] {
  const { customImage, extraMounts } = values.controlPlane.machine ?? {};
  return groups.map(changeOf).flatMap(({ group: name, replicas = 1, pool = false, shape: change }) => {
    const shape = reshape({ settings: { customImage, extraMounts }, labels: {}, taints: [] }, change);
    const version = cluster.spec?.topology?.version;
    const { parts, group } = renderGroup({ cluster, family: DOCKER, group: name, pool, shape, version });
    return [...parts, { ...group, spec: { ...group.spec, replicas } }];
  });
}
