import { CLUSTERS, type Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import type { KubeClient } from "../../../kube/client.js";
import { changeCluster } from "../../plane/change.js";
import { MANAGEMENT_CLASS } from "../../spec/defaults.js";
import { alreadyExists } from "../../spec/existing.js";
import { hostingVariables, type Hosting } from "../../spec/topology.js";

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
  const change = (latest: Cluster): Promise<unknown> => {
    const variables = hostingVariables(hosting, latest.spec?.topology?.variables);
    return client.patch(CLUSTERS, latest, { spec: { topology: { variables } } }, ctx);
  };
  await changeCluster(client, cluster, change, ctx);
}
