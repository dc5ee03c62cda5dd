import { CLUSTERS } from "../../api/core.js";
import { machineSettings } from "../../api/settings.js";
import { isDeleting, keyOf, ownerOf, siblingKey } from "../../base/objects.js";
import type { ControllerFactory } from "../environment.js";
import { isPaused, isWatched, writeStatus } from "../objects.js";
import { offerOf } from "../offer.js";

export const templateController: ControllerFactory = (env, family, wake) => {
  const templates = env.infra(family.machineTemplates);
  const keys = (): string[] => templates.list().map(({ metadata }) => keyOf(metadata));
  const wakeAll = (): void => keys().forEach(wake);
  templates.onChange(({ object }) => wake(keyOf(object.metadata)));
  env.clusters.onChange(({ before, after }) => before?.spec?.paused && !after?.spec?.paused && wakeAll());
  env.inventory.onChange((container) => container ?? wakeAll());
  return {
    kind: family.machineTemplates.kind,
    keys,
    async reconcile(key, ctx) {
      const template = templates.get(key);
      if (!template || !isWatched(env, template) || isDeleting(template)) return;
      const cluster = env.clusters.get(siblingKey(template, ownerOf(template, CLUSTERS)?.name ?? ""));
      if (isPaused(template, cluster)) return;
      const settings = machineSettings(template.spec?.template.spec);
      await writeStatus(env, template, await offerOf(env, settings, template.status?.capacity, ctx), ctx);
    },
  };
};
