import { DEVICES_CONDITION as TYPE, STUCK_REASON } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { hasCode, ignoring } from "../../base/errors.js";
import { RESOURCE_SLICES, resourceSlice, sliceName } from "../../devices/objects.js";
import { PLUGIN_IMAGE, pluginManifest } from "../../devices/plugin.js";
import { faulted, met, unmet, type ConditionUpdate } from "../../kube/conditions.js";
import { preloadImage } from "../../node/preload.js";
import { withheldDevices } from "../faults/declared.js";
import { progressCondition } from "../objects.js";
import type { Task } from "../operations.js";
import { nodeOf } from "../workload/nodes.js";
import { hasContainer, type ContainerScope, type MachineScope } from "./scope.js";

export const DEVICE_OPERATIONS = ["device-plugin", "devices"];

function pluginTask({ env: { runtime }, container }: ContainerScope, driver: string): Task {
  return {
    name: "device-plugin",
    input: container.id,
    async work(ctx) {
      const manifest = pluginManifest(driver);
      if (await runtime.getFile(container.name, manifest.path, ctx)) return;
      // Otherwise the kubelet pulls it.
      await preloadImage(runtime, container.name, PLUGIN_IMAGE, ctx).catch(
        ignoring("Unsupported", "ImageUnavailable"),
      );
      await runtime.putFiles(container.name, [manifest], ctx);
    },
  };
}

/**
 * Keeps the ResourceSlice of a machine that has joined, which its kubelet deletes at each start. Undefined for a
 * machine with no devices, and while it is not known how things stand.
 */
export function serveDevices(scope: MachineScope, ctx: Context): ConditionUpdate | undefined {
  const { operations, workloadClusters, key, infraMachine, cluster } = scope;
  const { devices } = machineSettings(infraMachine.spec);
  const workload = devices && cluster && workloadClusters.get(cluster);
  const node = workload && nodeOf(workload, infraMachine);
  if (!devices || !workload || !node) return undefined;
  const slices = workloadClusters.slicesOf(workload, node.metadata.name, key);
  if (hasCode(slices.error, "NotFound")) {
    const message = `The cluster does not serve ${RESOURCE_SLICES.apiVersion}. Devices need Kubernetes 1.34 or later.`;
    return faulted(TYPE, STUCK_REASON.invalid, message);
  }
  if (!slices.synced) return undefined;
  const plugin = hasContainer(scope) && operations.ensure(key, pluginTask(scope, devices.driver), ctx);
  if (plugin) return progressCondition(TYPE, plugin, "NotPublished", "Starting the devices' plugin");

  const withheld = withheldDevices(scope, node, ctx);
  const slice = slices.get(sliceName(node));
  if (withheld && !slice) return unmet(TYPE, "DeliberatelyWithheld", withheld);
  if (!withheld && slice) return met(TYPE, "Published");
  const { client, revision } = workload;
  const work = (within: Context): Promise<unknown> =>
    slice
      ? client.delete(RESOURCE_SLICES, slice.metadata, within)
      : client.apply(RESOURCE_SLICES, resourceSlice(node, devices), within);
  const progress = operations.run(
    key,
    { name: "devices", input: `${revision} ${Boolean(slice)}`, work },
    ctx,
  );
  return progress.error && progressCondition(TYPE, progress, "NotPublished", "");
}
