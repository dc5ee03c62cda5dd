import { scope } from "../../src/base/context.js";
import { NODES } from "../../src/kube/builtins.js";
import { KubeClient } from "../../src/kube/client.js";
import { Informer } from "../../src/kube/informer.js";
import { connectionTo } from "../../src/kube/kubeconfig.js";
import { Fleet, type FleetOptions, type NodeDescription } from "../../src/simulated/fleet.js";

export function description(name: string, more: Partial<NodeDescription> = {}): NodeDescription {
  return {
    name,
    providerID: `docker:////${name}`,
    version: "v1.33.4",
    architecture: "arm64",
    labels: {},
    taints: [],
    capacity: { cpu: "4000m", memory: "8192Mi" },
    ...more,
  };
}

/** A Fleet as one run of the manager holds it, with a record of what it asks and announces. */
export function runFleet({ access, ctx }, options: FleetOptions = {}) {
  const life = scope(ctx);
  const client = new KubeClient(connectionTo(access));
  const requests: string[] = [];
  const text = client.transport.text.bind(client.transport);
  client.transport.text = (request, ctx) => (
    requests.push(`${request.method} ${request.path}`),
    text(request, ctx)
  );
  const nodes = new Informer(client, NODES);
  void nodes.start(life);
  const changes: string[] = [];
  const fleet = new Fleet(client, nodes, (name) => void changes.push(name), options);
  const done = fleet.start(life);
  const stop = async () => {
    life.abort();
    await done;
    client[Symbol.dispose]();
  };
  return { fleet, nodes, requests, changes, stop };
}
