import { isInitialized } from "../../api/cluster-facts.js";
import { CLUSTERS, registryPortOf } from "../../api/core.js";
import { ADD_ONS_CONDITION, OURS } from "../../api/names.js";
import { clusterSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { anyVersion, isKind, keyOf, mergePatch } from "../../base/objects.js";
import { formatYaml } from "../../base/yaml.js";
import { applyInTurn } from "../../kube/apply.js";
import { CONFIG_MAPS } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { conditionOf, met, type ConditionUpdate } from "../../kube/conditions.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { STORAGE_DIRECTORY } from "../../node/spec.js";
import { progressCondition } from "../objects.js";
import type { Operations, Task } from "../operations.js";
import { connect } from "../workload/connection.js";
import { nodesOf, type ClusterScope } from "./observe.js";

/** The published node image has this, and the images that it names. */
const STORAGE = "/kind/manifests/default-storage.yaml";
const APPLY_MS = 30_000;

export const ADD_ONS_TASK = "addOns";

/** Applies what a Cluster's annotations ask to have in it, once it can take that. Undefined if they ask for nothing. */
export function applyAddOns(
  scope: ClusterScope,
  operations: Operations,
  ctx: Context,
): ConditionUpdate | undefined {
  const { env, infraCluster, cluster } = scope;
  const [port, storage] = [registryPortOf(cluster), cluster.metadata.annotations?.[OURS.storage]];
  if (!port && !storage) return undefined;
  // The condition remembers it, so that a new manager need not reach a cluster that may be starting too.
  const applied = {
    ...met(ADD_ONS_CONDITION, "Applied"),
    message: port ? `The registry is localhost:${port}` : "",
  };
  const { status, message } = conditionOf(infraCluster, ADD_ONS_CONDITION) ?? {};
  const announced = !port || (status === "True" && message === applied.message);
  const task: Task = {
    name: ADD_ONS_TASK,
    input: `${port} ${storage}`,
    async work(within) {
      const connection = connect(env, cluster, within);
      if (!connection) throw new CapdError("NotFound", "the cluster has no kubeconfig yet");
      using _ = connection.life;
      if (port) await announceRegistry(connection.client, port, within);
      if (storage === "pending") await installStorage(scope, connection.client, within);
    },
  };
  const key = keyOf(infraCluster.metadata);
  if ((announced && storage !== "pending") || operations.result(key, task)) return applied;
  const progress = isInitialized(cluster) ? operations.run(key, task, ctx) : undefined;
  return progressCondition(ADD_ONS_CONDITION, progress, "NotApplied", "Applying the add-ons");
}

/** Where Tilt, Skaffold and others look for it (KEP-1755). */
async function announceRegistry(workload: KubeClient, port: number, ctx: Context): Promise<void> {
  const metadata = { name: "local-registry-hosting", namespace: "kube-public" };
  const data = { "localRegistryHosting.v1": formatYaml({ host: `localhost:${port}` }) };
  await workload.apply(CONFIG_MAPS, { apiVersion: "v1", kind: "ConfigMap", metadata, data }, ctx);
}

/** The annotation notes that it is done, so that a user who deletes the StorageClass is rid of it. */
async function installStorage(scope: ClusterScope, workload: KubeClient, ctx: Context): Promise<void> {
  const { env, cluster, infraCluster } = scope;
  const node = nodesOf(scope).find(({ controlPlane, phase }) => controlPlane && phase !== "leaving");
  if (!node)
    throw new CapdError("NotRunning", "no control-plane node runs, to read the storage's manifest from");
  const text = (await env.runtime.getFile(node.name, STORAGE, ctx))?.toString();
  const objects = parseManifests(text ?? "", STORAGE);
  const placed = clusterSettings(infraCluster.spec).sharedStorage ? objects.map(withSharedPath) : objects;
  if (text) await applyInTurn(workload, placed, { namespace: "default", timeoutMs: APPLY_MS }, ctx);

  const annotations = { [OURS.storage]: text ? "installed" : "absent" };
  await env.client.patch(CLUSTERS, anyVersion(cluster), { metadata: { annotations } }, ctx);
}

/** With this setting, the provisioner ties no volume to a node. */
function withSharedPath({ object, where }: Located): Located {
  if (!isKind(object, CONFIG_MAPS) || object.metadata.name !== "local-path-config") return { object, where };
  const data = mergePatch(object.data, {
    "config.json": JSON.stringify({ sharedFileSystemPath: STORAGE_DIRECTORY }),
  });
  return { object: { ...object, data }, where };
}
