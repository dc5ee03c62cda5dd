import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { onAbort, pause, type Context } from "../../../base/context.js";

/** Our end of the relay. */

export interface Tunnel {
  host: string;
  port: number;
  secret: string;
  /** Those of this host's loopback that it may lead to. */
  ports: readonly number[];
}

const OFFERS = 4;
const RETRY_MS = 200;

function open(host: string, port: number, ctx: Context): Socket {
  const socket = connect({ host, port }).on("error", () => undefined);
  return socket.once(
    "close",
    onAbort(ctx.signal, () => socket.destroy()),
  );
}

/** Resolves to whether the relay has taken the connection up. */
async function offer({ host, port, secret, ports }: Tunnel, ctx: Context): Promise<boolean> {
  const relay = open(host, port, ctx);
  relay.write(`${secret}\n`);
  const [chunk] = await Promise.race([
    once(relay, "data").finally(() => relay.pause()) as Promise<Buffer[]>,
    once(relay, "close").then(() => []),
  ]).catch(() => []);
  const end = chunk?.indexOf("\n") ?? -1;
  const wanted = Number(chunk?.subarray(0, end).toString());
  if (!chunk || !ports.includes(wanted)) return (relay.destroy(), false);
  const local = open("localhost", wanted, ctx);
  local.write(chunk.subarray(end + 1));
  relay.pipe(local).pipe(relay);
  relay.once("close", () => local.destroySoon());
  local.once("close", () => relay.destroySoon());
  return true;
}

/** Until `ctx` ends. */
export async function serveTunnel(tunnel: Tunnel, ctx: Context): Promise<void> {
  const keepOffering = async (): Promise<void> => {
    while (!ctx.signal.aborted) if (!(await offer(tunnel, ctx))) await pause(RETRY_MS, ctx);
  };
  await Promise.all(Array.from({ length: OFFERS }, keepOffering));
}
