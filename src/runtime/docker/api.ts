import { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { json, text } from "node:stream/consumers";
import { callbackify } from "node:util";
import { abortable, onAbort, scope, type Context, type Scope } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { parseObject } from "../../base/objects.js";
import { collect, type Bytes } from "../../base/streams.js";
import type { EngineLocation } from "../location.js";
import { unreachable } from "../unreachable.js";
import { Docker } from "./dockerode.js";
import { checkResponse } from "./errors.js";
import { modemFor, type Dial } from "./modem.js";
import { chooseVersion } from "./version.js";

/** A request for which dockerode has no method that will do. */
export interface Call {
  method: "GET" | "POST" | "DELETE";
  path: string;
  /** Goes before the path, in place of the negotiated version. */
  prefix?: string;
  query?: Record<string, string>;
  json?: object;
  /** How long the engine may take to begin its answer. */
  timeoutMs?: number;
}

export const get = (path: string, query?: Call["query"]): Call => ({ method: "GET", path, query });

/** Options for a POST. dockerode would send plain ones as both query and body, and so put `Env` into the URL. */
export const post = <T>(query: object, body?: T): T => ({ _query: query, _body: body ?? {} }) as T;

/** For the calls before whose answer an engine copies a whole image. */
export const SLOW_MS = 600_000;
const DEFAULT_TIMEOUT_MS = 120_000;
/** Docker Desktop takes up to 10 seconds to wake. A socket on which nothing listens refuses at once. */
const GREETING_TIMEOUT_MS = 30_000;

/** The Docker Engine API at a negotiated version. */
export class DockerApi {
  readonly #location: EngineLocation;
  readonly #send: ReturnType<typeof modemFor>;
  #version: string | undefined;

  constructor(location: EngineLocation) {
    this.#location = location;
    this.#send = modemFor(location);
  }

  /**
   * dockerode, with our errors. It has no deadline of its own and some of its methods take no signal, so each request
   * gets both here. A stream that it resolves to is `Bytes`, and lasts as long as `ctx` does.
   */
  docker(ctx: Context, timeoutMs?: number): Docker {
    const dial = async (request: Dial): Promise<unknown> => {
      const path = (await this.#prefix(ctx)) + request.path;
      const answer = await this.#open({ ...request, path }, ctx, timeoutMs);
      return request.isStream ? answer : (JSON.parse((await text(answer)).trim() || "{}") ?? {});
    };
    return new Docker({ modem: { dial: callbackify(dial) } } as object);
  }

  /** dockerode puts a name into the path unescaped. */
  container(name: string, ctx: Context, timeoutMs?: number): Docker.Container {
    return this.docker(ctx, timeoutMs).getContainer(encodeURIComponent(name));
  }

  async json<T>(call: Call, ctx: Context): Promise<T> {
    return (await json(await this.stream(call, ctx))) as T;
  }

  async bytes(call: Call, ctx: Context): Promise<Buffer> {
    return collect(await this.stream(call, ctx));
  }

  async stream(call: Call, ctx: Context): Promise<Bytes> {
    const versioned = await this.#prefix(ctx);
    const path = `${call.prefix ?? versioned}${call.path}${call.query ? "?" : ""}`;
    const options = post(call.query ?? {}, call.json);
    return this.#open({ method: call.method, path, options }, ctx, call.timeoutMs);
  }

  async #prefix(ctx: Context): Promise<string> {
    if (this.#version === undefined) {
      // A 404 here must not pass for an answer to the call itself.
      const answer = await this.#open(get("/version"), ctx, GREETING_TIMEOUT_MS).catch(ignoring("NotFound"));
      this.#version = chooseVersion((answer && parseObject(await text(answer))) ?? {}, this.#location);
    }
    return `/v${this.#version}`;
  }

  /** Resolves when the answer begins: to its body, or to the socket if the request hijacks it. */
  async #open(dial: Dial, ctx: Context, ms = DEFAULT_TIMEOUT_MS): Promise<Bytes> {
    ctx.signal.throwIfAborted();
    ctx.fence?.();
    const request = scope(ctx);
    const cancelDeadline = ctx.clock.after(ms, () =>
      request.abort(
        this.#translate(
          Object.assign(new Error(`no answer within ${formatDuration(ms)}`), { code: "ETIMEDOUT" }),
        ),
      ),
    );
    // An abort ends neither an upload nor a hijacked socket. A reader finds its error through the signal.
    const own = (stream: Readable): void => {
      stream.on("error", () => undefined);
      onAbort(request.signal, () => stream.destroy());
    };
    try {
      if (dial.file instanceof Readable) own(dial.file);
      const source = await abortable(this.#send({ ...dial, abortSignal: request.signal }), request);
      own(source);
      const output = this.#read(source[Symbol.asyncIterator](), request);
      if (!(source instanceof IncomingMessage))
        return Object.assign(source, { [Symbol.asyncIterator]: () => output });
      await checkResponse(source, Boolean(dial.hijack));
      return output;
    } catch (error) {
      const failure: unknown = request.signal.aborted ? request.signal.reason : this.#translate(error);
      request.abort();
      throw failure;
    } finally {
      cancelDeadline();
    }
  }

  async *#read(source: Bytes, request: Scope): Bytes {
    using _ = request;
    try {
      yield* source;
    } catch (error) {
      request.signal.throwIfAborted();
      throw this.#translate(error);
    }
    request.signal.throwIfAborted();
  }

  #translate(error: unknown): CapdError {
    if (error instanceof CapdError) return error;
    // The engine that comes back may be another version.
    this.#version = undefined;
    return unreachable(error, this.#location);
  }
}
