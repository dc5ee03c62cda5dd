import { CLUSTERS, type Cluster, type Variable } from "../../../api/core.js";
import { eventually } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import type { KubeClient } from "../../../kube/client.js";
import { alreadyExists } from "../../operations/recipe.js";

export const MANAGEMENT_CLASS = "capd-management-v1";

/** What every node needs for the providers to run on it. These are the variables of the class. */
export interface Hosting {
  engineSocket: string;
  providerImages: Record<string, string[]>;
}

/** A provider that an earlier run installed is still there, so its images stay. */
export function hostingVariables(hosting: Hosting, before: readonly Variable[] = []): Variable[] {
  const kept = before.find(({ name }) => name === "providerImages")?.value as object | undefined;
  return [
    ...before.filter(({ name }) => !(name in hosting)),
    { name: "engineSocket", value: hosting.engineSocket },
    { name: "providerImages", value: { ...kept, ...hosting.providerImages } },
  ];
}

/** Other images than before make Cluster API replace the machines. Rejects if the cluster is of another class. */
export async function updateHosting(
  client: KubeClient,
  cluster: Cluster,
  hosting: Hosting,
  ctx: Context,
): Promise<void> {
  if (cluster.spec?.topology?.classRef.name !== MANAGEMENT_CLASS)
    throw alreadyExists(
      cluster,
      "exists, and was made without --management: its nodes are not set up to run providers",
    );
  const attempt = async (): Promise<void> => {
    const latest = (await client.get(CLUSTERS, cluster.metadata, ctx)) ?? cluster;
    const before = latest.spec?.topology?.variables;
    await client.patch(
      CLUSTERS,
      latest,
      { spec: { topology: { variables: hostingVariables(hosting, before) } } },
      ctx,
    );
  };
  await eventually(attempt, { codes: ["Conflict", "ApiUnavailable"], timeoutMs: 30_000 }, ctx);
}
