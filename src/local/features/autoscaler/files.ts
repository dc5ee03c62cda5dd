import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Context } from "../../../base/context.js";
import { CapdError, systemCode } from "../../../base/errors.js";
import { fileError, removeWhole, writeWhole } from "../../../base/files.js";
import { isLocked, withLock } from "../../../base/lock.js";
import type { Access } from "../../../kube/kubeconfig.js";
import { autoscalersDirectory } from "../../host/home.js";
import type { ClusterName } from "../../view/find-cluster.js";
import { kubeconfigText } from "./credentials.js";
import { SIDES, type Sides } from "./flags.js";

/** What an autoscaler that runs on this host keeps in CAPD_HOME. */

/** Neither name can hold an underscore. */
function directoryOf(home: string, { name, namespace }: ClusterName): string {
  return join(autoscalersDirectory(home), `${name}_${namespace}`);
}

/** Resolves to their paths. */
export async function writeKubeconfigs(
  home: string,
  cluster: ClusterName,
  access: Sides<Access>,
): Promise<Sides<string>> {
  const directory = directoryOf(home, cluster);
  const paths = {
    management: join(directory, "management.conf"),
    workload: join(directory, "workload.conf"),
  };
  for (const side of SIDES) await writeWhole(paths[side], kubeconfigText(side, access[side]));
  return paths;
}

/** Without a namespace, those of all clusters of that name. */
export async function removeKubeconfigs(
  home: string,
  { name, namespace }: ClusterName,
  ctx: Context,
): Promise<void> {
  const directory = autoscalersDirectory(home);
  const entries = await readdir(directory).catch((cause: unknown) => {
    if (systemCode(cause) !== "ENOENT") throw fileError("clear", directory, cause);
  });
  for (const entry of entries ?? []) {
    const [owner, within] = entry.split("_");
    if (owner === name && (!namespace || within === namespace)) removeWhole(join(directory, entry), ctx);
  }
}

const claimOf = (home: string, cluster: ClusterName): string => join(directoryOf(home, cluster), "binary");

/** Whether a `capd autoscale --binary` is at work on this cluster. */
export function hasBinary(home: string, cluster: ClusterName): Promise<boolean> {
  return isLocked(claimOf(home, cluster));
}

export function binaryRuns({ name }: ClusterName): CapdError {
  return new CapdError("Conflict", `\`capd autoscale --binary\` already runs an autoscaler for ${name}`, {
    remedy: "End that one first. If it was killed, its claim lapses within 15 seconds.",
  });
}

/** Makes `hasBinary` true for as long as `work` takes. */
export function asBinary(
  home: string,
  cluster: ClusterName,
  work: (ctx: Context) => Promise<void>,
  ctx: Context,
): Promise<void> {
  return withLock(claimOf(home, cluster), work, ctx, () => {
    throw binaryRuns(cluster);
  });
}
