import { machineSettings } from "../../api/settings.js";
import { isDeleting } from "../../base/objects.js";
import { capacityStatus } from "../capacity.js";
import { controllerFor, type ControllerFactory } from "../controller.js";
import { isPaused, isWatched, writeStatus } from "../objects.js";
import { ownerCluster } from "../relations.js";

export const templateController: ControllerFactory = (env, family, enqueue) => {
  const controller = controllerFor(env.infra(family.machineTemplates), enqueue, {
    kind: family.machineTemplates.kind,
    manages: (template) => isWatched(env, template),
    async reconcile(template, ctx) {
      if (isDeleting(template) || isPaused(template, ownerCluster(env, template))) return;
      const settings = machineSettings(template.spec?.template.spec);
      await writeStatus(
        env,
        template,
        await capacityStatus(env, settings, template.status?.capacity, ctx),
        ctx,
      );
    },
  });
  env.clusters.onChange(
    ({ before, after }) => before?.spec?.paused && !after?.spec?.paused && controller.enqueueAll(),
  );
  env.inventory.onChange((container) => container ?? controller.enqueueAll());
  return controller;
};
