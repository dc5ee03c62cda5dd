import { DOCKER_MACHINE_TEMPLATES } from "../../api/kinds.js";
import { CLUSTERS } from "../../api/core.js";
import { isDeleting, keyOf, ownerOf, siblingKey } from "../../base/objects.js";
import type { ControllerFactory } from "../environment.js";
import { isPaused, isWatched, writeStatus } from "../objects.js";

/** Tells an autoscaler what a new Node will offer. Nodes have no limits, so that is all of the engine's host. */
export const templateController: ControllerFactory = (env, wake) => {
  const keys = (): string[] => env.machineTemplates.list().map(({ metadata }) => keyOf(metadata));
  const wakeAll = (): void => keys().forEach(wake);
  env.machineTemplates.onChange(({ object }) => wake(keyOf(object.metadata)));
  env.clusters.onChange(({ before, after }) => before?.spec?.paused && !after?.spec?.paused && wakeAll());
  env.inventory.onChange((container) => container ?? wakeAll());

  return {
    kind: DOCKER_MACHINE_TEMPLATES.kind,
    keys,
    async reconcile(key, ctx) {
      const template = env.machineTemplates.get(key);
      if (!template || !isWatched(env, template) || isDeleting(template) || env.inventory.error) return;
      const cluster = env.clusters.get(siblingKey(template, ownerOf(template, CLUSTERS)?.name ?? ""));
      if (isPaused(template, cluster)) return;
      const { cpus, memoryBytes, architecture } = await env.runtime.info(ctx);
      // Strings, since the autoscaler drops the whole map over one number.
      const capacity = {
        ...template.status?.capacity,
        cpu: String(cpus),
        memory: `${Math.floor(memoryBytes / 1024)}Ki`,
      };
      const nodeInfo = { architecture, operatingSystem: "linux" };
      await writeStatus(env, DOCKER_MACHINE_TEMPLATES, template, { capacity, nodeInfo }, ctx);
    },
  };
};
