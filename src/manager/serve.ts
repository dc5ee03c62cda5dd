import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import { onAbort, type Context } from "../base/context.js";
import { CapdError, messageOf } from "../base/errors.js";
import type { Address } from "./options.js";

export interface Reply {
  status: number;
  body: string;
  type?: string;
}

export type Handler = (path: string, request: IncomingMessage) => Reply | Promise<Reply>;

export const NOT_FOUND: Reply = { status: 404, body: "not found\n" };

/** Serves until `ctx` ends, and resolves once it listens. `flag` is the one that sets the address. */
export async function serve(
  server: Server,
  at: Address & { flag: string },
  handler: Handler,
  ctx: Context,
): Promise<void> {
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    let reply: Reply;
    try {
      reply = await handler((request.url ?? "").replace(/\?.*/s, ""), request);
    } catch (error) {
      ctx.log.error({ err: error }, "cannot answer a request");
      reply = { status: 500, body: "internal error\n" };
    }
    response.writeHead(reply.status, { "content-type": reply.type ?? "text/plain" }).end(reply.body);
  };
  server.on("request", (request, response) => void answer(request, response));
  // Longer than Go's clients keep an idle connection, so that they never send on one that we are closing.
  server.keepAliveTimeout = 120_000;
  try {
    await once(server.listen(at.port, at.host), "listening");
  } catch (cause) {
    throw new CapdError("InvalidInput", `cannot listen on port ${at.port}: ${messageOf(cause)}`, {
      remedy: `Choose another with ${at.flag}.`,
      cause,
    });
  }
  onAbort(ctx.signal, () => server.close().closeAllConnections());
}
