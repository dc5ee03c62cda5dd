import { CLUSTERS, type Cluster } from "../../../api/core.js";
import type { ClusterSettings } from "../../../api/kinds.js";
import { CORE } from "../../../api/names.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { mergePatch, sameContent } from "../../../base/objects.js";
import { formatYaml } from "../../../base/yaml.js";
import { parseManifests, type Located } from "../../../kube/manifests.js";
import type { Session } from "../../host/session.js";
import { changeCluster, needsManifests } from "../../plane/change.js";
import type { Plane } from "../../plane/connect.js";
import { GATEWAY_API_FILE, releaseFile } from "../../providers/release.js";
import { ingressPorts } from "../../spec/listeners.js";
import { resourceSetObjects } from "../../spec/resource-sets.js";
import { clusterVariable, isOfOurClass, withClusterSettings } from "../../spec/topology.js";
import { checkFree } from "./ports.js";

const SERVED = ["gatewayclasses", "gateways", "httproutes", "referencegrants"].map(
  (plural) => `${plural}.gateway.networking.k8s.io`,
);

/** Gateway API's CRDs, for the kinds that the manager serves. */
export async function gatewayCrds(session: Session, ctx: Context): Promise<string> {
  const { text, source } = await releaseFile(session, GATEWAY_API_FILE, ctx);
  const crds = parseManifests(text, source).flatMap(({ object }) =>
    SERVED.includes(object.metadata.name) ? [object] : [],
  );
  if (crds.length === SERVED.length) return formatYaml(...crds);
  throw new CapdError("InvalidInput", `${source} lacks some of Gateway API's CRDs`, {
    remedy: `Replace it by that file of Gateway API ${GATEWAY_API_FILE.version}.`,
  });
}

/** They are installed once, so that the user can upgrade them. */
export function gatewayObjects(cluster: Cluster, crds: string): Located[] {
  const set = { purpose: "gateway-api", label: CORE.clusterName, strategy: "ApplyOnce" } as const;
  return resourceSetObjects(cluster, set, crds);
}

/** For a cluster that exists. What is not given stays. */
export async function changeIngress(
  { client, engine }: Plane,
  cluster: Cluster,
  wanted: ClusterSettings["ingress"],
  ctx: Context,
): Promise<void> {
  if (!wanted) return;
  if (!isOfOurClass(cluster)) throw needsManifests(cluster, "has its ingress from its manifests");
  const change = async (latest: Cluster): Promise<void> => {
    const before = clusterVariable(latest).ingress;
    const ingress = mergePatch(before, JSON.parse(JSON.stringify(wanted))) as typeof wanted;
    if (sameContent(before, ingress)) return;
    const held = ingressPorts(before).map(({ hostPort }) => hostPort);
    await checkFree(
      engine,
      ingressPorts(ingress).filter(({ hostPort }) => !held.includes(hostPort)),
    );
    const variables = withClusterSettings(latest, { ingress });
    await client.patch(CLUSTERS, latest, { spec: { topology: { variables } } }, ctx);
  };
  await changeCluster(client, cluster, change, ctx);
}
