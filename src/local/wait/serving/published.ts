import { once } from "node:events";
import { connect } from "node:net";
import { scope, sleep, type Context } from "../../../base/context.js";
import { keyOf } from "../../../base/objects.js";
import { THIS_HOST } from "../../../runtime/remote/host.js";
import type { ClusterView } from "../../view/cluster.js";
import type { Route } from "./services.js";

/** The last hop: a load balancer's port on the engine's host. */

export interface HostPort {
  hostIP: string;
  hostPort: number;
}

/** HAProxy, with no backend up, takes a connection and closes it sooner than this. */
const HANG_UP_MS = 200;

/** Where a port is reached that is bound to this address of `host`, the engine's. */
export function dialable(hostIP: string, host: string): string {
  return { "0.0.0.0": host, "::": host === THIS_HOST.name ? "::1" : host }[hostIP] ?? hostIP;
}

/** Those of TCP that lead to the route. */
export function hostPortsOf({ ports = [], services = [] }: ClusterView, route: Route): HostPort[] {
  const own = services.find((service) => keyOf(service) === keyOf(route.service.metadata));
  return [
    ...ports.filter(({ nodePort }) => nodePort === route.nodePort),
    ...(own?.ports ?? []).filter(({ port }) => port === route.port),
  ].filter(({ protocol }) => protocol !== "UDP");
}

/** Whether someone behind the port speaks, or waits for us to. */
export async function leadsOn({ hostIP, hostPort }: HostPort, host: string, ctx: Context): Promise<boolean> {
  using open = scope(ctx);
  const socket = connect({ host: dialable(hostIP, host), port: hostPort, signal: open.signal });
  socket.on("error", () => undefined);
  const outcome = await Promise.race([
    once(socket, "data").then(() => true),
    once(socket, "close").then(() => false),
    sleep(HANG_UP_MS, open).then(() => !socket.connecting),
  ]).catch(() => false);
  ctx.signal.throwIfAborted();
  return outcome;
}
