import { allSettled } from "../base/async.js";
import type { Context } from "../base/context.js";
import { repositoryOf } from "../runtime/references.js";
import { outputOf, runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { CTR_IMAGES, importArchive } from "./preload.js";

/** A node image holds one version of each, and Pods of another version come to its nodes in an upgrade. */
export type AddOn = "coredns" | "kube-proxy" | "local-path-provisioner" | "local-path-helper";

const EXPORT = `exec ${CTR_IMAGES.join(" ")} export --platform "linux/$(uname -m)" - "$1"`;

/** Gives the node `to` those images of these add-ons that the node `from` has and it lacks. */
export async function copyAddOnImages(
  runtime: ContainerRuntime,
  { from, to }: { from: string; to: string },
  addOns: readonly AddOn[],
  ctx: Context,
): Promise<void> {
  const list = async (name: string): Promise<string[]> =>
    (await runTask(runtime, name, { purpose: "list images", argv: [...CTR_IMAGES, "list", "--quiet"] }, ctx))
      .split("\n")
      .filter((image) => !image.includes("@"))
      .filter((image) => addOns.some((addOn) => `/${repositoryOf(image).path}`.endsWith(`/${addOn}`)));
  const [offered = [], present = []] = await allSettled([list(from), list(to)]);
  for (const image of offered.filter((each) => !present.includes(each))) {
    const argv = ["sh", "-c", EXPORT, "capd-export-image", image];
    const archive = await outputOf(
      runtime,
      from,
      { purpose: `export ${image}`, argv, timeoutMs: 600_000 },
      ctx,
    );
    await importArchive(runtime, to, image, archive, ctx);
  }
}
