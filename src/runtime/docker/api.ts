import { request as httpRequest, type Agent, type IncomingMessage } from "node:http";
import { Readable, type Duplex } from "node:stream";
import { onAbort, scope, type Context, type Scope } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, ignoring } from "../../base/errors.js";
import { collect, type Bytes } from "../../base/streams.js";
import { truncate } from "../../base/text.js";
import { urlOf, type EngineLocation } from "../location.js";
import { agentFor } from "../remote/agent.js";
import { unreachable } from "../unreachable.js";
import { fromResponse } from "./errors.js";
import { chooseVersion, type VersionReply } from "./version.js";

export interface Call {
  method: "GET" | "POST" | "PUT" | "DELETE";
  path: string;
  /** Goes before the path, in place of the negotiated version. */
  prefix?: string;
  query?: Record<string, string>;
  json?: object;
  tar?: Buffer | Bytes;
  /** Sent as the header X-Registry-Auth. */
  auth?: object;
  /** How long the engine may take to begin its answer. */
  timeoutMs?: number;
}

export const get = (path: string, query?: Call["query"]): Call => ({ method: "GET", path, query });

const DEFAULT_TIMEOUT_MS = 120_000;
const GREETING_TIMEOUT_MS = { local: 5000, remote: 30_000 };
/** 304 answers the start of a running container and the stop of a stopped one. */
const SUCCESS = [200, 201, 204, 304];

/** The Docker Engine API at a negotiated version. */
export class DockerApi {
  readonly #location: EngineLocation;
  readonly #agent: Agent;
  #version: string | undefined;

  constructor(location: EngineLocation) {
    this.#location = location;
    this.#agent = agentFor(location);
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
    return { socket: source as Duplex, output };
  }

  async #versioned(call: Call, ctx: Context): Promise<Call> {
    if (this.#version === undefined) {
      const timeoutMs = GREETING_TIMEOUT_MS[urlOf(this.#location) ? "remote" : "local"];
      // A 404 here must not pass for an answer to the call itself.
      const answer = await this.#open({ ...get("/version"), timeoutMs }, false, ctx).catch(
        ignoring("NotFound"),
      );
      const reply = answer ? parseOrEmpty<VersionReply>(await collect(answer.output)) : {};
      this.#version = chooseVersion(reply, this.#location);
    }
    return { prefix: `/v${this.#version}`, ...call };
  }

  async #open(call: Call, upgrade: boolean, ctx: Context): Promise<{ source: Readable; output: Bytes }> {
    ctx.signal.throwIfAborted();
    ctx.fence?.();
    const request = scope(ctx);
    const ms = call.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const cancelDeadline = ctx.clock.after(ms, () =>
      request.abort(this.#translate(new Error(`no answer within ${formatDuration(ms)}`))),
    );
    try {
      const source = await this.#send(call, upgrade, request.signal);
      return { source, output: this.#read(source, request) };
    } catch (error) {
      const failure: unknown = request.signal.aborted ? request.signal.reason : this.#translate(error);
      request.abort();
      throw failure;
    } finally {
      cancelDeadline();
    }
  }

  #send(call: Call, upgrade: boolean, signal: AbortSignal): Promise<Readable> {
    const { method, prefix = "", path, query, json, tar, auth } = call;
    const headers = {
      host: "engine",
      ...(json && { "content-type": "application/json" }),
      ...(tar && { "content-type": "application/x-tar" }),
      ...(auth && { "x-registry-auth": paddedBase64Url(JSON.stringify(auth)) }),
      ...(upgrade && { connection: "Upgrade", upgrade: "tcp" }),
    };
    const search = query ? `?${new URLSearchParams(query).toString()}` : "";
    const request = httpRequest({ agent: this.#agent, method, path: prefix + path + search, headers });
    return new Promise((resolve, reject) => {
      const unlink = onAbort(signal, () => {
        request.destroy();
        reject(signal.reason);
      });
      const own = <T extends Readable>(source: T): T => {
        unlink();
        // An abort may come before anyone reads: the reader finds the error through the signal.
        source.on("error", () => undefined);
        onAbort(signal, () => source.destroy());
        return source;
      };
      request.on("error", reject);
      request.on("upgrade", (_, socket, head) => {
        if (head.length > 0) socket.unshift(head);
        resolve(own(socket));
      });
      request.on("response", (response) => {
        if (!upgrade && SUCCESS.includes(response.statusCode ?? 0)) resolve(own(response));
        else this.#refusal(own(response)).then(reject, reject);
      });
      if (!tar || Buffer.isBuffer(tar)) return void request.end(tar ?? (json && JSON.stringify(json)));
      const body = Readable.from(tar).on("error", (error) => request.destroy(error));
      body.pipe(request.on("close", () => body.destroy()));
    });
  }

  async #refusal(response: IncomingMessage): Promise<Error> {
    const status = response.statusCode ?? 0;
    if (SUCCESS.includes(status))
      return new CapdError(
        "EngineError",
        "the engine, or a proxy before it, refused to upgrade the connection",
      );
    const body = await collect(response);
    const message = parseOrEmpty<{ message: string }>(body).message ?? truncate(body.toString().trim(), 400);
    // What Go's servers say to a client that left out TLS.
    if (status === 400 && message.includes("to an HTTPS server")) return new Error(message);
    return fromResponse(status, message || `status ${status}`);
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
    if (error instanceof CapdError) return error;
    // The engine that comes back may be another version.
    this.#version = undefined;
    return unreachable(error, this.#location);
  }
}

function paddedBase64Url(text: string): string {
  return Buffer.from(text).toString("base64").replaceAll("+", "-").replaceAll("/", "_");
}

function parseOrEmpty<T>(body: Buffer): Partial<T> {
  try {
    return (JSON.parse(body.toString()) as T | null) ?? {};
  } catch {
    return {};
  }
}
