import { familiesOf } from "../../api/cluster-facts.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { applyInTurn } from "../../kube/apply.js";
import { KubeClient } from "../../kube/client.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import type { ClusterName } from "../view/find-cluster.js";

/** A Service with no address of its own, so its name leads straight to the container, on every port. */
export async function attach(
  session: Session,
  { cluster: clusterName, client, network }: { cluster: ClusterName; client: KubeClient; network: string },
  { container, name, namespace = "default" }: { container: string; name: string; namespace?: string },
  outer: Context,
  timeoutMs: number,
): Promise<{ host: string; address: string }> {
  if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) {
    throw new CapdError("Usage", `${JSON.stringify(name)} cannot be a Service's name`, {
      remedy: "Use at most 63 lower-case letters, digits and hyphens, and begin with a letter.",
    });
  }
  return withRunningCluster(session, clusterName, outer, async (plane, cluster, ctx) => {
    const { runtime } = plane.engine;
    const [family] = familiesOf(cluster);
    const remedy = "Start it first, on the engine that the cluster is on.";
    const join = async (): Promise<string | undefined> => {
      if (runtime.capabilities.createNetwork) await runtime.joinNetwork(container, network, ctx);
      return (await runtime.addressesOn(container, network, ctx))?.[family];
    };
    const address = await join().catch((error: unknown) => {
      throw hasCode(error, "NotFound")
        ? new CapdError("NotFound", `there is no container ${container}`, { remedy })
        : error;
    });
    if (!address) throw new CapdError("NotRunning", `the container ${container} has no address`, { remedy });

    const addressType = family === "ipv6" ? "IPv6" : "IPv4";
    const labels = { "kubernetes.io/service-name": name, "endpointslice.kubernetes.io/managed-by": "capd" };
    const objects = [
      { apiVersion: "v1", kind: "Service", metadata: { name }, spec: { clusterIP: "None" } },
      {
        apiVersion: "discovery.k8s.io/v1",
        kind: "EndpointSlice",
        metadata: { name, labels },
        addressType,
        endpoints: [{ addresses: [address], conditions: { ready: true } }],
      },
    ];
    await applyInTurn(
      client,
      objects.map((object) => ({ object, where: "attach" })),
      { namespace, timeoutMs },
      ctx,
    );
    return { host: `${name}.${namespace}.svc`, address };
  });
}
