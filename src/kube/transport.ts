import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text as readText } from "node:stream/consumers";
import { abortable, scope, sleep, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError, messageOf, systemCode, type ErrorCode } from "../base/errors.js";
import { jsonLines, type Bytes } from "../base/streams.js";
import { truncate } from "../base/text.js";
import { retryDelay } from "./retry.js";

export interface ConnectionOptions extends https.RequestOptions {
  /** Called when the server refuses these credentials, so that the next are fresh ones. */
  forget?: () => void;
}

export interface Connection {
  server: string;
  /**
   * TLS settings and credentials. Asked for at each request, since tokens and certificates are renewed. `ctx` lasts
   * as long as the transport, so that requests can share the work.
   */
  options(ctx: Context): ConnectionOptions | Promise<ConnectionOptions>;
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
/** Less than the above, so that the error is the server's refusal and not our deadline. */
const RETRY_FOR_MS = 30_000;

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
  readonly #life = new AbortController();
  readonly #thrown = new WeakSet<Error>();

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
      return await readText(await this.#open(request, limited));
    } catch (cause) {
      const failure = this.#failure(cause, limited);
      if (failure instanceof Error) this.#thrown.add(failure);
      throw failure;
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

  /** The same for an answer that is no JSON, such as a log. It resolves once that has begun. */
  async bytes(request: Request, ctx: Context): Promise<Bytes> {
    const fail = (cause: unknown): never => {
      throw this.#failure(cause, ctx);
    };
    const response = await this.#open(request, ctx).catch(fail);
    return (async function* (): Bytes {
      try {
        yield* response;
      } catch (cause) {
        fail(cause);
      }
    })();
  }

  /** Whether a request of this transport failed with it, for work that talks to several servers. */
  hasThrown(error: Error): boolean {
    return this.#thrown.has(error);
  }

  [Symbol.dispose](): void {
    this.#life.abort();
    this.#agent.destroy();
  }

  async #open(request: Request, ctx: Context): Promise<IncomingMessage> {
    const giveUpAt = ctx.clock.now() + RETRY_FOR_MS;
    for (let attempt = 1; ; attempt++) {
      const given = await this.#options(ctx);
      const response = await this.#send(request, given, ctx);
      const code = response.statusCode ?? 0;
      if (code >= 200 && code < 300) return response;
      const message = statusMessage(await readText(response));
      if (code === 401 && given.forget) {
        given.forget();
        if (attempt === 1) continue;
      }
      const now = ctx.clock.now();
      const delay = retryDelay({ code, message, retryAfter: response.headers["retry-after"] }, attempt, now);
      if (delay === undefined) throw statusError({ code, message });
      // Even with no time for another try, or a caller that polls would be back at once.
      await sleep(Math.max(0, Math.min(delay, giveUpAt - now)), ctx);
      if (now + delay > giveUpAt) throw statusError({ code, message });
    }
  }

  async #options(ctx: Context): Promise<ConnectionOptions> {
    ctx.signal.throwIfAborted();
    const lasting = { log: ctx.log, clock: ctx.clock, signal: this.#life.signal };
    return await abortable(Promise.resolve(this.#connection.options(lasting)), ctx);
  }

  async #send(request: Request, given: ConnectionOptions, ctx: Context): Promise<IncomingMessage> {
    const url = new URL(this.#connection.server.replace(/\/$/, "") + request.path);
    for (const [key, value] of Object.entries(request.query ?? {}))
      if (value) url.searchParams.set(key, value);
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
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
        if (stale) resolve(this.#send(request, given, ctx));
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

export function statusMessage(body: string): string {
  try {
    return (JSON.parse(body) as Status).message ?? "";
  } catch {
    return truncate(body.trim(), 500);
  }
}
