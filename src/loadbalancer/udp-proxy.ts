import type * as Datagrams from "node:dgram";
import type * as Net from "node:net";
import type { FileEntry } from "../runtime/types.js";
import type { Listener } from "./config.js";

/**
 * HAProxy carries no UDP, so a small program of ours takes its place where there is any. It carries the TCP ports of
 * the same Service too, which have to be at the same address.
 */

export const UDP_PROXY_IMAGE = "node:24-bookworm-slim";
const CONFIG_PATH = "/etc/capd-proxy.json";

export interface Forwarding {
  ipv6: boolean;
  /** Their ports and protocols are fixed for the life of the program. */
  listeners: readonly Listener[];
}

/** The text of this function runs in the container, so it may use nothing from outside itself. */
function program(path: string): void {
  const dgram = process.getBuiltinModule("node:dgram");
  const fs = process.getBuiltinModule("node:fs");
  const net = process.getBuiltinModule("node:net");
  const IDLE_MS = 120_000;
  let config = JSON.parse(fs.readFileSync(path, "utf8")) as Forwarding;
  const type = config.ipv6 ? "udp6" : "udp4";
  const family = (address: string): Net.IPVersion => (net.isIPv6(address) ? "ipv6" : "ipv4");
  const unhealthy = new Set<string>();
  const ignore = (): void => undefined;

  const check = (address: string, port: number): void => {
    const url = `http://${net.isIPv6(address) ? `[${address}]` : address}:${port}/healthz`;
    void fetch(url, { signal: AbortSignal.timeout(900) })
      .then(async (response) => (await response.text(), response.ok))
      .catch(() => false)
      .then((ok) => (ok ? unhealthy.delete(`${address} ${port}`) : unhealthy.add(`${address} ${port}`)));
  };
  const refresh = (): void => {
    try {
      config = JSON.parse(fs.readFileSync(path, "utf8")) as Forwarding;
    } catch {
      // It is being written.
    }
    for (const { healthPort, backends } of config.listeners)
      if (healthPort) for (const { address } of backends) check(address, healthPort);
  };

  for (const [index, first] of config.listeners.entries()) {
    const listener = (): Listener => config.listeners[index] ?? first;
    const healthy = (): string[] =>
      listener()
        .backends.filter(
          ({ serving, address }) => serving && !unhealthy.has(`${address} ${listener().healthPort}`),
        )
        .map(({ address }) => address);
    let turn = 0;
    const next = (): string | undefined => healthy()[turn++ % healthy().length];
    const admits = (source = ""): boolean => {
      const [allowed, { sourceRanges }] = [new net.BlockList(), listener()];
      for (const [address = "", prefix] of sourceRanges?.map((range) => range.split("/")) ?? [])
        allowed.addSubnet(address, Number(prefix), family(address));
      return !sourceRanges || allowed.check(source, family(source));
    };

    if (first.protocol === "udp") {
      const front = dgram.createSocket(type).bind(first.port);
      const flows = new Map<string, { backend: string; socket: Datagrams.Socket; idle: NodeJS.Timeout }>();
      front.on("message", (datagram, { address, port }) => {
        if (!admits(address)) return;
        const key = `${address} ${port}`;
        const end = (): void => {
          clearTimeout(flows.get(key)?.idle);
          flows.get(key)?.socket.close();
          flows.delete(key);
        };
        if (!healthy().includes(flows.get(key)?.backend ?? "")) end();
        const backend = flows.has(key) ? undefined : next();
        if (backend) {
          const [socket, idle] = [dgram.createSocket(type).on("error", end), setTimeout(end, IDLE_MS)];
          socket.on("message", (reply) => (idle.refresh(), front.send(reply, port, address, ignore)));
          flows.set(key, { backend, socket, idle });
        }
        const flow = flows.get(key);
        flow?.idle.refresh();
        flow?.socket.send(datagram, listener().targetPort, flow.backend, ignore);
      });
    } else {
      const pass = (client: Net.Socket, tries: number): void => {
        const host = tries > 0 && !client.destroyed ? next() : undefined;
        if (!host) return void client.destroy();
        const server = net.connect({ host, port: listener().targetPort, allowHalfOpen: true, timeout: 2000 });
        server.once("timeout", () => server.destroy()).on("error", ignore);
        server.once("close", () => pass(client, tries - 1));
        server.once("connect", () => {
          server
            .setTimeout(0)
            .removeAllListeners("close")
            .once("error", () => client.destroy());
          client
            .once("close", () => server.destroySoon())
            .pipe(server)
            .pipe(client);
        });
      };
      net
        .createServer({ allowHalfOpen: true, keepAlive: true }, (client) =>
          pass(client.on("error", ignore), admits(client.remoteAddress) ? 3 : 0),
        )
        .listen(first.port, config.ipv6 ? "::" : "0.0.0.0");
    }
  }
  refresh();
  setInterval(refresh, 1000);
  // Process 1 has no default for it.
  process.on("SIGTERM", () => process.exit());
}

export function udpProxyCommand(path = CONFIG_PATH): string[] {
  return ["node", "-e", `(${program.toString()})(process.argv[1])`, path];
}

/** The program takes a new one within a second. */
export function udpProxyFile(forwarding: Forwarding): FileEntry {
  return { path: CONFIG_PATH, content: JSON.stringify(forwarding), mode: 0o644 };
}
