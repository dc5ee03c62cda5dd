import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { backoffDelay } from "../base/async.js";
import { scope, sleep, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError, messageOf, systemCode, type ErrorCode } from "../base/errors.js";
import { collect, jsonLines } from "../base/streams.js";
import { truncate } from "../base/text.js";

export interface Connection {
  server: string;
  /** TLS settings and credentials. Asked for at each request, since tokens and certificates are renewed. */
  options(): https.RequestOptions | Promise<https.RequestOptions>;
}

export interface Request {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  contentType?: string;
}

/** The body of an error, and of a watch's `ERROR` event. */
export interface Status {
  code?: number;
  message?: string;
}

const REQUEST_TIMEOUT_MS = 35_000;
const WHEN_THROTTLED = { firstMs: 50, longestMs: 2000, attempts: 10 };

const CODES: Record<number, ErrorCode> = {
  401: "Forbidden",
  403: "Forbidden",
  404: "NotFound",
  409: "Conflict",
  410: "Expired",
  429: "ApiUnavailable",
  502: "ApiUnavailable",
  503: "ApiUnavailable",
  504: "ApiUnavailable",
};

export function statusError({ code = 500, message = "" }: Status): CapdError {
  // A webhook that does not answer comes back as 500, and means "not yet" rather than "no".
  const unanswered = code === 500 && /failed calling webhook|conversion webhook .* failed/.test(message);
  return new CapdError(
    unanswered ? "ApiUnavailable" : (CODES[code] ?? "ApiError"),
    message || `status ${code}`,
  );
}

/** JSON over HTTP to one API server, on connections that are kept open. */
export class Transport implements Disposable {
  readonly #connection: Connection;
  readonly #protocol: typeof http | typeof https;
  /** It keeps connections apart by their TLS settings, so a renewed certificate gets new ones. */
  readonly #agent: http.Agent;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.#protocol = connection.server.startsWith("http:") ? http : https;
    this.#agent = new this.#protocol.Agent({ keepAlive: true });
  }

  async text(request: Request, ctx: Context): Promise<string> {
    const error = (): Error =>
      this.#unavailable(new Error(`no answer within ${formatDuration(REQUEST_TIMEOUT_MS)}`));
    using limited = scope(ctx, { ms: REQUEST_TIMEOUT_MS, error });
    try {
      return (await collect(await this.#open(request, limited))).toString();
    } catch (cause) {
      throw this.#failure(cause, limited);
    }
  }

  async json<T>(request: Request, ctx: Context): Promise<T> {
    const text = await this.text(request, ctx);
    try {
      return JSON.parse(text) as T;
    } catch (cause) {
      throw this.#unavailable(cause);
    }
  }

  /** The documents of an answer that lasts, such as a watch. It has no deadline but that of `ctx`. */
  async *stream<T>(request: Request, ctx: Context): AsyncGenerator<T> {
    using open = scope(ctx);
    try {
      yield* jsonLines<T>(await this.#open(request, open));
    } catch (cause) {
      throw this.#failure(cause, open);
    }
  }

  [Symbol.dispose](): void {
    this.#agent.destroy();
  }

  async #open(request: Request, ctx: Context): Promise<IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      const response = await this.#send(request, ctx);
      const code = response.statusCode ?? 0;
      if (code >= 200 && code < 300) return response;
      const message = statusMessage((await collect(response)).toString());
      if (code !== 429 || attempt === WHEN_THROTTLED.attempts) throw statusError({ code, message });
      await sleep(backoffDelay(WHEN_THROTTLED, attempt), ctx);
    }
  }

  async #send(request: Request, ctx: Context): Promise<IncomingMessage> {
    const url = new URL(this.#connection.server.replace(/\/$/, "") + request.path);
    for (const [key, value] of Object.entries(request.query ?? {}))
      if (value) url.searchParams.set(key, value);
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const given = await this.#connection.options();
    const headers = {
      ...(given.headers as http.OutgoingHttpHeaders | undefined),
      accept: "application/json",
      // The API server names the owner of the fields that we write after this.
      "user-agent": "capd",
      ...(body && { "content-type": request.contentType ?? "application/json" }),
      ...(body && { "content-length": Buffer.byteLength(body) }),
    };
    const options = { ...given, agent: given.agent ?? this.#agent, method: request.method, headers };
    ctx.signal.throwIfAborted();
    ctx.fence?.();
    return new Promise((resolve, reject) => {
      let answered = false;
      const outgoing = this.#protocol.request(url, { ...options, signal: ctx.signal }, (response) => {
        answered = true;
        resolve(response);
      });
      outgoing.on("error", (error) => {
        // The server closed an idle connection just as we took it up again.
        const stale = !answered && outgoing.reusedSocket && systemCode(error) === "ECONNRESET";
        if (stale) resolve(this.#send(request, ctx));
        else reject(error);
      });
      outgoing.end(body);
    });
  }

  #failure(cause: unknown, ctx: Context): unknown {
    if (ctx.signal.aborted) return ctx.signal.reason;
    return cause instanceof CapdError ? cause : this.#unavailable(cause);
  }

  #unavailable(cause: unknown): CapdError {
    // The JSON parser quotes what it failed on, which may be part of a Secret.
    const reason = cause instanceof SyntaxError ? "its answer is not JSON" : messageOf(cause);
    return new CapdError(
      "ApiUnavailable",
      `the API server at ${this.#connection.server} does not answer: ${reason}`,
    );
  }
}

function statusMessage(body: string): string {
  try {
    return (JSON.parse(body) as Status).message ?? "";
  } catch {
    return truncate(body.trim(), 500);
  }
}
