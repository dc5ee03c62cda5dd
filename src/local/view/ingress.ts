import type { Published } from "../../api/kinds.js";
import { DEFAULT_GATEWAY } from "../../api/names.js";
import { keyOf } from "../../base/objects.js";
import type { ClusterView } from "./cluster.js";

/** Where its Ingresses are served on the engine's host. */
export function ingressOf({ gateways = [] }: ClusterView): Partial<Record<"http" | "https", Published>> {
  const { ports = [] } = gateways.find((gateway) => keyOf(gateway) === keyOf(DEFAULT_GATEWAY)) ?? {};
  return { http: ports.find(({ port }) => port === 80), https: ports.find(({ port }) => port === 443) };
}
