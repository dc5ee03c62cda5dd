import { isInitialized } from "../../api/cluster-facts.js";
import { CLUSTERS, registryPortOf } from "../../api/core.js";
import { ADD_ONS_CONDITION, OURS } from "../../api/names.js";
import { clusterSettings, machineSettings, poolSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { anyVersion, isKind, keyOf, mergePatch, type KubeObject } from "../../base/objects.js";
import { formatYaml } from "../../base/yaml.js";
import { DEVICE_CLASSES, deviceClass } from "../../devices/objects.js";
import { applyInTurn } from "../../kube/apply.js";
import { CONFIG_MAPS } from "../../kube/builtins.js";
import { KubeClient } from "../../kube/client.js";
import { conditionOf, met, type ConditionUpdate } from "../../kube/conditions.js";
import type { Informer } from "../../kube/informer.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { STORAGE_DIRECTORY } from "../../node/spec.js";
import { progressCondition } from "../objects.js";
import type { Operations, Task } from "../operations.js";
import { relatedCluster } from "../relations.js";
import { connect } from "../workload/connection.js";
import { nodesOf, type ClusterScope } from "./observe.js";

/** The published node image has this, and the images that it names. */
const STORAGE = "/kind/manifests/default-storage.yaml";
const APPLY_MS = 30_000;

export const ADD_ONS_TASK = "addOns";

/** From its templates, since a claim needs its class before any machine can be made for it. */
function driversOf({ env, cluster }: ClusterScope): string[] {
  const listed = <T extends KubeObject>(informers: readonly Informer<T>[]): T[] =>
    informers.flatMap((each) => each.list()).filter((object) => relatedCluster(env, object) === cluster);
  const settings = [
    ...listed(env.each("machineTemplates")).map(({ spec }) => machineSettings(spec?.template.spec)),
    ...listed(env.each("pools")).map(({ spec }) => poolSettings(spec)),
  ];
  return [...new Set(settings.flatMap(({ devices }) => devices?.driver ?? []))].toSorted();
}

/** Applies what a Cluster's annotations and templates ask to have in it, once it can take that. Undefined if they ask for nothing. */
export function applyAddOns(
  scope: ClusterScope,
  operations: Operations,
  ctx: Context,
): ConditionUpdate | undefined {
  const { env, infraCluster, cluster } = scope;
  const [port, storage] = [registryPortOf(cluster), cluster.metadata.annotations?.[OURS.storage]];
  const drivers = driversOf(scope);
  if (!port && !storage && drivers.length === 0) return undefined;
  // The condition remembers it, so that a new manager need not reach a cluster that may be starting too.
  const notes = [
    ...(port ? [`The registry is localhost:${port}`] : []),
    ...drivers.map((driver) => `There is a DeviceClass ${driver}`),
  ];
  const applied = { ...met(ADD_ONS_CONDITION, "Applied"), message: notes.join("\n") };
  const { status, message } = conditionOf(infraCluster, ADD_ONS_CONDITION) ?? {};
  const announced = notes.length === 0 || (status === "True" && message === applied.message);
  const task: Task = {
    name: ADD_ONS_TASK,
    input: `${applied.message} ${storage}`,
    async work(within) {
      const connection = connect(env, cluster, within);
      if (!connection) throw new CapdError("NotFound", "the cluster has no kubeconfig yet");
      using _ = connection.life;
      if (port) await announceRegistry(connection.client, port, within);
      // One of that name may be the user's own. A cluster with no such kind is reported by its machines.
      for (const driver of drivers)
        await connection.client
          .create(DEVICE_CLASSES, { ...deviceClass(driver) }, within)
          .catch(ignoring("Conflict", "NotFound"));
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
