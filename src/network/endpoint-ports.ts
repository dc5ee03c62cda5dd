import { hostPort, pick } from "../base/text.js";
import { chain, operand, type Table } from "./nftables.js";

/** HAProxy has no route to Pods, so a node forwards one port of its own to each endpoint that HAProxy is to reach. */

export interface Endpoint {
  address: string;
  port: number;
}

/** Above the ports that Linux gives to outgoing connections. */
const PORTS = { first: 61_000, count: 4536 };

/** One node's. A port follows from its endpoint, so it mostly stays as others come and go. */
export class EndpointPorts {
  readonly #taken = new Map<number, Endpoint>();

  /** Undefined if the node has no port left. */
  portFor({ address, port }: Endpoint): number | undefined {
    const start = pick([address, port], PORTS.count);
    for (let step = 0; step < PORTS.count; step++) {
      const own = PORTS.first + ((start + step) % PORTS.count);
      const holder = this.#taken.get(own);
      if (holder && (holder.address !== address || holder.port !== port)) continue;
      this.#taken.set(own, { address, port });
      return own;
    }
    return undefined;
  }

  /** For a node with these addresses. Empty if it has no endpoint. */
  chains(addresses: readonly string[]): string {
    const rules = [...this.#taken]
      .toSorted(([a], [b]) => a - b)
      .flatMap(([own, { address, port }]) => {
        const { family, text } = operand(address);
        return addresses
          .map(operand)
          .filter((node) => node.family === family)
          .map(
            (node) =>
              `${family} daddr ${node.text} tcp dport ${own} dnat ${family} to ${hostPort(text, port)}`,
          );
      });
    if (rules.length === 0) return "";
    const forwarded = `meta l4proto tcp ct status dnat ct original proto-dst ${PORTS.first}-${PORTS.first + PORTS.count - 1}`;
    return (
      chain("endpoints", ["type nat hook prerouting priority dstnat - 5;", ...rules]) +
      // So that the answer comes back this way, whatever the pod network.
      chain("answers", ["type nat hook postrouting priority srcnat - 1;", `${forwarded} masquerade`])
    );
  }
}

export const ENDPOINTS_TABLE: Table = { name: "capd-ingress", purpose: "forward ports to Pods" };
