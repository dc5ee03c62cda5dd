import { CLUSTERS, type Cluster } from "../../../api/core.js";
import { OURS } from "../../../api/names.js";
import { eventually } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { applyInTurn } from "../../../kube/apply.js";
import type { KubeClient } from "../../../kube/client.js";
import { parseManifests } from "../../../kube/manifests.js";
import type { Plane } from "../../plane/connect.js";
import type { ClusterView } from "../../view/cluster.js";

/** The published node image has this, and the images that it names. */
const MANIFEST = "/kind/manifests/default-storage.yaml";
const WAIT_MS = 60_000;

/** Once only, so that a user who deletes the StorageClass is rid of it. Resolves to the new value of the view's `storage`. */
export async function installStorage(
  { client, engine }: Plane,
  cluster: Cluster,
  view: ClusterView,
  workload: KubeClient,
  ctx: Context,
): Promise<string | undefined> {
  const node = view.machines.find(({ role }) => role === "control-plane")?.container;
  if (view.storage !== "pending" || !node) return view.storage;
  const text = (await engine.runtime.getFile(node, MANIFEST, ctx))?.toString();
  if (text)
    await applyInTurn(
      workload,
      parseManifests(text, MANIFEST),
      { namespace: "default", timeoutMs: WAIT_MS },
      ctx,
    );
  const storage = text ? "installed" : "absent";
  // Whatever else is written to the Cluster meanwhile, which just now is much.
  const any = { ...cluster, metadata: { ...cluster.metadata, resourceVersion: undefined } };
  const note = (): Promise<Cluster> =>
    client.patch(CLUSTERS, any, { metadata: { annotations: { [OURS.storage]: storage } } }, ctx);
  await eventually(note, { codes: ["ApiUnavailable"], timeoutMs: WAIT_MS }, ctx);
  return storage;
}
