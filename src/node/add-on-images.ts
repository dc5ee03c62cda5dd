import { allSettled } from "../base/async.js";
import type { Context } from "../base/context.js";
import { repositoryOf } from "../runtime/references.js";
import { outputOf, runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { CTR_IMAGES, importArchive } from "./preload.js";

/** A node image holds one version of each, and Pods of another version come to its nodes in an upgrade. */
export type AddOn = "coredns" | "kube-proxy" | "local-path-provisioner" | "local-path-helper";

/** Prints the image in $1. */
export const EXPORT_IMAGE = `exec ${CTR_IMAGES.join(" ")} export --platform "linux/$(uname -m)" - "$1"`;

/** By their tags. */
export async function listImages(runtime: ContainerRuntime, name: string, ctx: Context): Promise<string[]> {
  const task = { purpose: "list images", argv: [...CTR_IMAGES, "list", "--quiet"] };
  return (await runTask(runtime, name, task, ctx))
    .split("\n")
    .filter((image) => /^[^@]+\/[^@]+$/.test(image));
}

/** Gives the node `to` those images of these add-ons that the node `from` has and it lacks. */
export async function copyAddOnImages(
  runtime: ContainerRuntime,
  { from, to }: { from: string; to: string },
  addOns: readonly AddOn[],
  ctx: Context,
): Promise<void> {
  const list = async (name: string): Promise<string[]> =>
    (await listImages(runtime, name, ctx)).filter((image) =>
      addOns.some((addOn) => `/${repositoryOf(image).path}`.endsWith(`/${addOn}`)),
    );
  const [offered = [], present = []] = await allSettled([list(from), list(to)]);
  for (const image of offered.filter((each) => !present.includes(each))) {
    const argv = ["sh", "-c", EXPORT_IMAGE, "capd-export-image", image];
    const archive = await outputOf(
      runtime,
      from,
      { purpose: `export ${image}`, argv, timeoutMs: 600_000 },
      ctx,
    );
    await importArchive(runtime, to, image, archive, ctx);
  }
}
