import type { Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { LABEL } from "../base/labels.js";
import type { Container } from "../runtime/types.js";
import type { Environment } from "./environment.js";
import type { Report } from "./operations.js";

/** Making and removing an object's one container, so that either can be cut off and done again. */

export interface Creation {
  name: string;
  image: string;
  isOurs(container: Container): boolean;
  launch(): Promise<unknown>;
}

/** Resolves to false if the name is held by a container that is not ours, which is left alone. */
export async function createContainer(
  env: Environment,
  creation: Creation,
  report: Report,
  ctx: Context,
): Promise<boolean> {
  const { name, image } = creation;
  await env.runtime.ensureImage(image, ctx, () => report(`Pulling the image ${image}`));
  report(undefined);
  const existing = await env.runtime.find(name, ctx);
  if (existing && !creation.isOurs(existing)) return false;
  if (existing?.state === "created") await env.runtime.remove(name, ctx);
  try {
    if (!existing || existing.state === "created") await env.launches.run(() => creation.launch(), ctx);
  } catch (error) {
    const holder = hasCode(error, "NameInUse") ? await env.runtime.find(name, ctx) : undefined;
    if (!holder || creation.isOurs(holder)) throw error;
    return false;
  }
  await env.inventory.refresh(name, ctx);
  return true;
}

export function nameTaken(name: string): CapdError {
  return new CapdError("NameInUse", `a container that is not this cluster's holds the name ${name}`, {
    remedy: "Rename or remove that container.",
  });
}

/** It asks the engine and not the inventory, which may not yet know of a container that was just made. */
export async function removeContainers(
  env: Environment,
  isOurs: (container: Container) => boolean,
  ctx: Context,
): Promise<void> {
  const containers = await env.runtime.list({ [LABEL.cluster]: true }, ctx);
  for (const { name } of containers.filter(isOurs)) {
    await env.runtime.remove(name, ctx);
    await env.inventory.refresh(name, ctx);
  }
}

/** Names one boot of one container, as the input of work that a restart undoes. */
export function bootOf(container: Container): string {
  return `${container.id}@${container.startedAt ?? ""}`;
}
