import { OURS } from "../../api/names.js";
import { isContainerOf, isReleaseSourceOf } from "../../api/ownership.js";
import { clusterSettings, machineSettings } from "../../api/settings.js";
import { hasCode } from "../../base/errors.js";
import { digest } from "../../base/text.js";
import { recordEvent } from "../../kube/events.js";
import { waitForBoot } from "../../node/boot.js";
import type { BootstrapResult } from "../../node/bootstrap.js";
import { preloadImage } from "../../node/preload.js";
import { bootOf, removeContainers } from "../containers.js";
import { loginsOf } from "../logins.js";
import type { Task } from "../operations.js";
import { bootstrapTask } from "./bootstrap.js";
import { createTask } from "./create.js";
import { hasContainer, type ContainerScope, type MachineScope } from "./scope.js";

/** The work of the steps that take time. One is absent while the machine lacks what it needs, or has no need of it. */
export interface Tasks {
  remove: Task;
  terminate: Task;
  create?: Task;
  boot?: Task;
  preload?: Task;
  bootstrap?: Task<BootstrapResult>;
}

export function tasksOf(scope: MachineScope): Tasks {
  const { env, infraMachine } = scope;
  const remove: Task["work"] = (ctx) =>
    removeContainers(
      env,
      (container) => isContainerOf(infraMachine, container) || isReleaseSourceOf(infraMachine, container),
      ctx,
    );
  return {
    remove: { name: "remove", work: remove },
    terminate: { name: "terminate", work: remove },
    create: createTask(scope),
    ...(hasContainer(scope) && {
      boot: bootTask(scope),
      preload: preloadTask(scope),
      bootstrap: bootstrapTask(scope),
    }),
  };
}

function bootTask({ env, container }: ContainerScope): Task {
  return {
    name: "boot",
    input: bootOf(container),
    work: (ctx) => waitForBoot(env.runtime, container.name, ctx),
  };
}

function preloadTask({ env, infraMachine, infraCluster, container }: ContainerScope): Task | undefined {
  const required = machineSettings(infraMachine.spec).preLoadImages ?? [];
  const images = [...new Set([...required, ...(clusterSettings(infraCluster?.spec).preLoadImages ?? [])])];
  if (images.length === 0) return undefined;
  return {
    name: "preload",
    input: digest([container.id, images, infraMachine.metadata.annotations?.[OURS.retry]]),
    async work(ctx, report) {
      const logins = await loginsOf(env, infraCluster, ctx);
      for (const image of images) {
        report(`Importing the image ${image}`);
        await preloadImage(env.runtime, container.name, image, ctx, logins).catch((error: unknown) => {
          // An image that was loaded once and pruned since must not keep the cluster from growing.
          if (required.includes(image) || !hasCode(error, "ImageUnavailable", "Unsupported")) throw error;
          const message = `The node goes without the image ${image}: ${error.message}`;
          recordEvent(env.client, infraMachine, { type: "Warning", reason: "ImageSkipped", message }, ctx);
        });
      }
    },
  };
}
