import type { Cluster } from "../../../api/core.js";
import { eventually } from "../../../base/async.js";
import { sleep, type Context } from "../../../base/context.js";
import { keyOf } from "../../../base/objects.js";
import { NODES } from "../../../kube/builtins.js";
import { KubeClient } from "../../../kube/client.js";
import { isMirror, isReady, PODS } from "../../../kube/pods.js";
import { workloadClient } from "../../plane/access.js";
import type { Plane } from "../../plane/connect.js";
import { requireCluster } from "../../view/find-cluster.js";
import { listClusters } from "../../view/objects.js";
import { isLive, isPodReady, notReady } from "./pods.js";
import { awaitStep, type Problem } from "./steps.js";

const EVERY_MS = 2000;

/**
 * Rejects once a Pod keeps failing on a Node that is not Ready. Only those on the host's network start there, and a
 * pod network of the user's is among them: the Node would wait for it for ever, and say only that it has none.
 */
export async function failureOfNetworkAddOn(
  plane: Plane,
  { metadata }: Cluster,
  ctx: Context,
): Promise<never> {
  const connect = async (): Promise<KubeClient> => {
    await sleep(EVERY_MS, ctx);
    const cluster = requireCluster(await listClusters(plane, ctx), metadata);
    return await workloadClient(plane, cluster, ctx);
  };
  using client = await eventually(
    connect,
    { codes: ["NotFound", "ApiUnavailable", "EngineUnavailable"], timeoutMs: Infinity },
    ctx,
  );
  const look = async (): Promise<Problem[]> => {
    await sleep(EVERY_MS, ctx);
    const nodes = (await client.list(NODES, {}, ctx)).items.filter((node) => !isReady(node));
    if (nodes.length === 0) return [];
    const { items } = await client.list(PODS, { fieldSelector: "spec.hostNetwork=true" }, ctx);
    return items
      .filter((pod) => isLive(pod) && !isMirror(pod) && !isPodReady(pod))
      .filter(({ spec }) => nodes.some((node) => node.metadata.name === spec?.nodeName))
      .map((pod) => ({ subject: `the Pod ${keyOf(pod.metadata)}`, ...notReady(pod) }));
  };
  for (;;) await awaitStep(look, { cluster: metadata.name, began: 0, timeoutMs: Infinity }, ctx);
}
