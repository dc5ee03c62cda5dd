import type { Context } from "../../base/context.js";
import { packagePath } from "../../base/package.js";
import type { KubeClient } from "../../kube/client.js";
import { applyAll } from "./apply.js";
import { parseManifests } from "../../kube/manifests.js";
import { readTextFile } from "../../base/text-files.js";

export const CLASS_NAME = "capd-v1";

/** Applies one of our ClusterClasses in `default`. */
export async function applyClass(client: KubeClient, name: string, ctx: Context): Promise<void> {
  const { text, source } = await readTextFile(packagePath(`templates/clusterclass-${name}.yaml`));
  await applyAll(client, parseManifests(text, source), ctx);
}
