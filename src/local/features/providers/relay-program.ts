import type * as Net from "node:net";

/**
 * Stands in a provider's place on the engine's network while its process runs on the user's host. That host cannot
 * always be dialled from there, so it dials in: it sends the secret on a line, and is told on a line for which port
 * the connection is wanted.
 */

export const RELAY_PORT = 15_443;
export const SECRET_PATH = "/capd/relay-secret";

/** The text of this function runs in the container, so it may use nothing from outside itself. */
function program(secretPath: string, own: number, ...ports: number[]): void {
  const net = process.getBuiltinModule("node:net");
  const secret = `${process.getBuiltinModule("node:fs").readFileSync(secretPath, "utf8")}\n`;
  const LONELY_MS = 15_000;
  const [offered, waiting] = [new Set<Net.Socket>(), new Map<Net.Socket, number>()];
  const ignore = (): void => undefined;

  const pair = (): void => {
    const [[host], [first]] = [offered, waiting];
    if (!host || !first) return;
    const [caller, port] = first;
    offered.delete(host);
    waiting.delete(caller);
    host.write(`${port}\n`);
    caller.pipe(host).pipe(caller);
    host.once("close", () => caller.destroySoon());
    caller.once("close", () => host.destroySoon());
  };
  net
    .createServer({ keepAlive: true, keepAliveInitialDelay: LONELY_MS }, (host) => {
      host.on("error", ignore).once("close", () => offered.delete(host));
      host.once("data", (line) =>
        line.toString() === secret ? (offered.add(host), pair()) : host.destroy(),
      );
    })
    .listen(own);
  for (const port of ports)
    net
      .createServer((caller) => {
        caller.on("error", ignore).once("close", () => waiting.delete(caller));
        waiting.set(caller, port);
        pair();
      })
      .listen(port);

  // Whoever ran the process was killed, and the plane's next command is to bring its own copy back.
  let heardAt = performance.now() + 3 * LONELY_MS;
  setInterval(() => {
    if (offered.size > 0) heardAt = performance.now();
    else if (performance.now() - heardAt > LONELY_MS) process.exit();
  }, 500);
  // Process 1 has no default for it.
  process.on("SIGTERM", () => process.exit());
}

export function relayCommand(ports: readonly number[]): string[] {
  const call = `(${program.toString()})(process.argv[1], ...process.argv.slice(2).map(Number))`;
  return ["node", "-e", call, SECRET_PATH, ...[RELAY_PORT, ...ports].map(String)];
}
