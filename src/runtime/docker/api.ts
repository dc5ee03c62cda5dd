import Docker from "dockerode";
import { IncomingMessage } from "node:http";
import type { Duplex, Readable } from "node:stream";
import { onAbort, scope, type Context, type Scope } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, ignoring, messageOf } from "../../base/errors.js";
import { collect, type Bytes } from "../../base/streams.js";
import type { EngineLocation } from "../discover.js";
import { fromConnection, fromResponse } from "./errors.js";
import { chooseVersion, type VersionReply } from "./version.js";

export interface Call {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  query?: Record<string, string>;
  json?: object;
  tar?: Buffer;
  /** Sent as the header X-Registry-Auth. */
  auth?: object;
  /** How long the engine may take to begin its answer. */
  timeoutMs?: number;
}

const DEFAULT_TIMEOUT_MS = 120_000;
const GREETING_TIMEOUT_MS = 5000;
/** 304 answers the start of a running container and the stop of a stopped one. */
const SUCCESS = { 200: true, 201: true, 204: true, 304: true };

/**
 * The Docker Engine API at a negotiated version. It uses dockerode's connection and not its calls, several
 * of which ignore an abort signal, repeat their body in the URL, or guess at the reply's type.
 */
export class DockerApi {
  readonly #location: EngineLocation;
  readonly #modem: Docker["modem"];
  #version: string | undefined;

  constructor(location: EngineLocation) {
    this.#location = location;
    // Without the explicit `undefined`s, a TCP address in DOCKER_HOST would win over the socket.
    const options = { socketPath: location.socket, host: undefined, port: undefined, timeout: undefined };
    this.#modem = new Docker({ ...options, protocol: "http" }).modem;
  }

  async json<T>(call: Call, ctx: Context): Promise<T> {
    return JSON.parse((await this.bytes(call, ctx)).toString()) as T;
  }

  async bytes(call: Call, ctx: Context): Promise<Buffer> {
    return collect(await this.stream(call, ctx));
  }

  /** Resolves when the answer begins. Its body then lasts as long as `ctx` does. */
  async stream(call: Call, ctx: Context): Promise<Bytes> {
    return (await this.#open(await this.#versioned(call, ctx), false, ctx)).output;
  }

  /** Takes over the connection, for a process's input and output. */
  async attach(call: Call, ctx: Context): Promise<{ socket: Duplex; output: Bytes }> {
    const { source, output } = await this.#open(await this.#versioned(call, ctx), true, ctx);
    if (source instanceof IncomingMessage) {
      source.destroy();
      throw new CapdError(
        "EngineError",
        "the engine, or a proxy before it, refused to upgrade the connection",
      );
    }
    return { socket: source as Duplex, output };
  }

  async #versioned(call: Call, ctx: Context): Promise<Call> {
    if (this.#version === undefined) {
      const greeting: Call = { method: "GET", path: "/version", timeoutMs: GREETING_TIMEOUT_MS };
      // A 404 here must not pass for an answer to the call itself.
      const answer = await this.#open(greeting, false, ctx).catch(ignoring("NotFound"));
      const reply = answer ? parseOrEmpty<VersionReply>(await collect(answer.output)) : {};
      this.#version = chooseVersion(reply, this.#location.socket);
    }
    return { ...call, path: `/v${this.#version}${call.path}` };
  }

  async #open(call: Call, hijack: boolean, ctx: Context): Promise<{ source: Readable; output: Bytes }> {
    ctx.signal.throwIfAborted();
    const request = scope(ctx);
    const ms = call.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const cancelDeadline = ctx.clock.after(ms, () =>
      request.abort(this.#translate(new Error(`no answer within ${formatDuration(ms)}`))),
    );
    try {
      const source = await this.#dial(call, hijack, request.signal);
      // An abort may come before anyone reads: the reader finds the error through `request`.
      source.on("error", () => undefined);
      onAbort(request.signal, () => source.destroy());
      return { source, output: this.#read(source, request) };
    } catch (error) {
      const failure: unknown = request.signal.aborted ? request.signal.reason : this.#translate(error);
      request.abort();
      throw failure;
    } finally {
      cancelDeadline();
    }
  }

  #dial(call: Call, hijack: boolean, abortSignal: AbortSignal): Promise<Readable> {
    return new Promise((resolve, reject) => {
      const options = {
        method: call.method,
        path: call.query ? `${call.path}?` : call.path,
        options: { _query: call.query ?? {}, _body: call.json ?? {} },
        file: call.tar,
        authconfig: call.auth,
        isStream: true,
        hijack,
        statusCodes: SUCCESS,
        abortSignal,
      };
      this.#modem.dial(options, (error, result) => (error ? reject(error) : resolve(result as Readable)));
    });
  }

  async *#read(source: Readable, request: Scope): Bytes {
    using _ = request;
    try {
      yield* source as Bytes;
    } catch (error) {
      request.signal.throwIfAborted();
      throw this.#translate(error);
    }
    request.signal.throwIfAborted();
  }

  #translate(error: unknown): CapdError {
    const { statusCode } = error as { statusCode?: number };
    if (statusCode !== undefined) {
      return fromResponse(
        statusCode,
        messageOf(error)
          .replace(/^\(HTTP code \d+\) unexpected - /, "")
          .trim(),
      );
    }
    // The engine that comes back may be another version.
    this.#version = undefined;
    return fromConnection(error, this.#location);
  }
}

function parseOrEmpty<T>(body: Buffer): Partial<T> {
  try {
    return JSON.parse(body.toString()) as T;
  } catch {
    return {};
  }
}
