import { OURS } from "../../api/names.js";
import { isContainerOf } from "../../api/ownership.js";
import { clusterSettings, machineSettings } from "../../api/settings.js";
import { hasCode } from "../../base/errors.js";
import { digest } from "../../base/text.js";
import { recordEvent } from "../../kube/events.js";
import { waitForBoot } from "../../node/boot.js";
import { preloadImage } from "../../node/preload.js";
import { bootOf, removeContainers } from "../containers.js";
import type { Environment } from "../environment.js";
import { loginsOf } from "../logins.js";
import type { Task } from "../operations.js";
import type { Complete, Subject } from "./subject.js";

export function bootTask(env: Environment, { container }: Complete): Task {
  return {
    name: "boot",
    input: bootOf(container),
    work: (ctx) => waitForBoot(env.runtime, container.name, ctx),
  };
}

export function preloadTask(
  env: Environment,
  { infraMachine, infraCluster, container }: Complete,
): Task | undefined {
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

export function removeTask(env: Environment, { infraMachine }: Subject): Task {
  return {
    name: "remove",
    work: (ctx) => removeContainers(env, (container) => isContainerOf(infraMachine, container), ctx),
  };
}
