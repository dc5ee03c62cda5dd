import { keyOf, type ObjectName } from "../../base/objects.js";
import type { EndpointSlice, Service } from "../../kube/builtins.js";
import type { Server } from "../../loadbalancer/http.js";
import { EndpointPorts } from "../../network/endpoint-ports.js";
import type { RunningNode } from "../workload/node-containers.js";

/** Why a reference leads nowhere, with Gateway API's reason for it. */
export interface Problem {
  reason: string;
  message: string;
}

export const SERVICE_NAME = "kubernetes.io/service-name";

/** Services as HAProxy's servers. It notes the ports that each node has to forward for those that were asked for. */
export class Backends {
  readonly #services: { get(key: string): Service | undefined };
  readonly #slices: readonly EndpointSlice[];
  readonly #nodes: readonly RunningNode[];
  readonly #ports = new Map<string, EndpointPorts>();

  constructor(
    services: { get(key: string): Service | undefined },
    slices: readonly EndpointSlice[],
    nodes: readonly RunningNode[],
  ) {
    this.#services = services;
    this.#slices = slices;
    this.#nodes = nodes;
  }

  /** `port` is the Service's, by number or by name. */
  serversOf(name: ObjectName, port: number | string | undefined): Server[] | Problem {
    const key = keyOf(name);
    const spec = this.#services.get(key)?.spec;
    const notFound = (message: string): Problem => ({ reason: "BackendNotFound", message });
    if (!spec) return notFound(`There is no Service ${key}.`);
    if (spec.type === "ExternalName")
      return {
        reason: "InvalidKind",
        message: `The Service ${key} is of type ExternalName, which is not served.`,
      };
    const chosen = spec.ports?.find(
      (each) => each.protocol === "TCP" && [each.port, each.name].includes(port ?? NaN),
    );
    if (!chosen) return notFound(`The Service ${key} has no TCP port ${port}.`);
    if (["https", "kubernetes.io/wss"].includes(chosen.appProtocol ?? ""))
      return {
        reason: "UnsupportedProtocol",
        message: `The Service ${key} asks for TLS, and backends get plain HTTP.`,
      };

    const slices = this.#slices.filter(
      ({ metadata }) =>
        metadata.namespace === name.namespace && metadata.labels?.[SERVICE_NAME] === name.name,
    );
    // A Pod with two addresses counts once.
    const [first = [], second = []] = (["ipv4", "ipv6"] as const).map((family) =>
      slices
        .filter(({ addressType }) => addressType.toLowerCase() === family)
        .flatMap((slice) => this.#serversIn(slice, chosen.name, family)),
    );
    const h2c = chosen.appProtocol === "kubernetes.io/h2c" || undefined;
    return (first.length > 0 ? first : second)
      .toSorted((a, b) => a.endpoint.address.localeCompare(b.endpoint.address))
      .flatMap(({ node, address, endpoint }) => {
        const own = this.portsOf(node).portFor(endpoint);
        return own === undefined ? [] : [{ address, port: own, h2c }];
      });
  }

  portsOf({ name }: RunningNode): EndpointPorts {
    const ports = this.#ports.get(name) ?? new EndpointPorts();
    this.#ports.set(name, ports);
    return ports;
  }

  /** An endpoint is reached through its own node, or through any if it names none. */
  #serversIn(
    slice: EndpointSlice,
    portName: string | undefined,
    family: "ipv4" | "ipv6",
  ): { node: RunningNode; address: string; endpoint: { address: string; port: number } }[] {
    const port = slice.ports?.find(({ name }) => (name ?? "") === (portName ?? ""))?.port;
    // The server sends null for none.
    return (slice.endpoints ?? []).flatMap(({ addresses: [target], conditions, nodeName }) => {
      const node = this.#nodes.find(({ name }) => name === (nodeName ?? name));
      const address = node?.container.addresses[family];
      return node && address && target && port && conditions?.ready !== false
        ? [{ node, address, endpoint: { address: target, port } }]
        : [];
    });
  }
}
