import type { Socket } from "node:dgram";
import type { PublishedPort } from "../types.js";

export interface Route extends PublishedPort {
  /** The container's. */
  address: string;
}

export interface RelayStatus {
  failure?: { code?: string; message: string; hostPort: number };
}

/**
 * The text of this function runs in a relay's container, so it may use nothing from outside itself. It writes a
 * `RelayStatus` once it listens on every port, or cannot.
 */
export async function relayProgram(routes: readonly Route[], statusFile: string): Promise<void> {
  const net = process.getBuiltinModule("node:net");
  const dgram = process.getBuiltinModule("node:dgram");
  const events = process.getBuiltinModule("node:events");
  const IDLE_MS = 90_000;
  const typeOf = (address: string): "udp4" | "udp6" => (net.isIPv6(address) ? "udp6" : "udp4");

  const tcp = ({ hostIP, hostPort, address, containerPort }: Route): NodeJS.EventEmitter => {
    const options = { allowHalfOpen: true, noDelay: true, keepAlive: true };
    return net
      .createServer(options, (caller) => {
        const container = net.connect({ ...options, host: address, port: containerPort });
        caller.on("error", () => container.destroy()).pipe(container);
        container.on("error", () => caller.destroy()).pipe(caller);
      })
      .listen({ host: hostIP, port: hostPort, ipv6Only: net.isIPv6(hostIP) });
  };

  /** Each caller gets a socket of its own, by which the answers find their way back. */
  const udp = ({ hostIP, hostPort, address, containerPort }: Route): NodeJS.EventEmitter => {
    const front = dgram.createSocket({ type: typeOf(hostIP), ipv6Only: net.isIPv6(hostIP) });
    const flows = new Map<string, { socket: Socket; idle: NodeJS.Timeout }>();
    front.on("message", (datagram, caller) => {
      const key = `${caller.address} ${caller.port}`;
      let flow = flows.get(key);
      if (!flow) {
        const socket = dgram.createSocket(typeOf(address));
        const idle = setTimeout(() => {
          flows.delete(key);
          socket.close();
        }, IDLE_MS);
        socket.on("error", () => undefined);
        socket.on("message", (answer) => {
          idle.refresh();
          front.send(answer, caller.port, caller.address);
        });
        flows.set(key, (flow = { socket, idle }));
      }
      flow.idle.refresh();
      flow.socket.send(datagram, containerPort, address);
    });
    return front.bind(hostPort, hostIP);
  };

  const status: RelayStatus = {};
  for (const route of routes) {
    // A failure of one connection or datagram must not end the others.
    const server = { tcp, udp }[route.protocol](route).on("error", () => undefined);
    await events.once(server, "listening").catch(({ code, message }: NodeJS.ErrnoException) => {
      status.failure ??= { code, message, hostPort: route.hostPort };
    });
  }
  process.getBuiltinModule("node:fs").writeFileSync(statusFile, JSON.stringify(status));
  // It has to be there when its status is read, even with nothing to listen on.
  setInterval(() => undefined, IDLE_MS);
}
