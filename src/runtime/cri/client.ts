import { Client, credentials, status, type ServiceError } from "@grpc/grpc-js";
import { fromJSON, type MethodDefinition, type ServiceDefinition } from "@grpc/proto-loader";
import { once } from "node:events";
import { connect } from "node:net";
import { onAbort, scope, type Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError, type ErrorCode } from "../../base/errors.js";
import type { EngineLocation } from "../location.js";
import { unreachable } from "../unreachable.js";
import { descriptor, SERVICES } from "./descriptor.js";
import type { Calls } from "./messages.js";

/** Without `defaults`, an exit code of 0 would be absent. */
const definitions = fromJSON(descriptor(), { defaults: true, longs: Number, enums: String });
export const METHODS = new Map<string, MethodDefinition<object, object>>(
  Object.keys(SERVICES).flatMap((name) =>
    Object.entries(definitions[`runtime.v1.${name}`] as ServiceDefinition),
  ),
);

const TIMEOUT_MS = 120_000;
/** These take as long as their caller allows. */
const UNLIMITED: readonly string[] = ["ExecSync", "PullImage"];

const BY_MESSAGE: [RegExp, ErrorCode][] = [
  [/is reserved for|name is reserved/, "NameInUse"],
  [/address already in use/, "PortInUse"],
  [/is in CONTAINER_\w+ state|not (created or )?running|no running task|in a stopped/, "NotRunning"],
];

/** Calls of the Container Runtime Interface over a Unix socket. */
export class CriClient {
  readonly #location: EngineLocation;
  #channel: Client | undefined;

  constructor(location: EngineLocation) {
    this.#location = location;
  }

  async call<M extends keyof Calls>(name: M, request: Calls[M][0], ctx: Context): Promise<Calls[M][1]> {
    ctx.signal.throwIfAborted();
    ctx.fence?.();
    const error = (): Error =>
      unreachable(new Error(`no answer within ${formatDuration(TIMEOUT_MS)}`), this.#location);
    using limited = scope(ctx, UNLIMITED.includes(name) ? undefined : { ms: TIMEOUT_MS, error });
    const { path, requestSerialize, responseDeserialize } = METHODS.get(name) as MethodDefinition<
      object,
      object
    >;
    const channel = (this.#channel ??= this.#open());
    try {
      return await new Promise((resolve, reject) => {
        const call = channel.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          request,
          (failure, reply) => (failure ? reject(failure) : resolve(reply as Calls[M][1])),
        );
        onAbort(limited.signal, () => call.cancel());
      });
    } catch (failure) {
      limited.signal.throwIfAborted();
      throw await this.#translate(name, failure as ServiceError, channel);
    }
  }

  #open(): Client {
    return new Client(`unix:${this.#location.socket}`, credentials.createInsecure(), {
      // An exec's two outputs may hold 16 MiB each.
      "grpc.max_receive_message_length": 40 * 2 ** 20,
      "grpc.enable_http_proxy": 0,
      "grpc.use_local_subchannel_pool": 1,
    });
  }

  async #translate(name: keyof Calls, { code, details }: ServiceError, channel: Client): Promise<CapdError> {
    const { socket } = this.#location;
    const incompatible = new CapdError(
      "EngineIncompatible",
      `what listens on ${socket} does not serve CRI's runtime.v1`,
      {
        remedy:
          "Name the socket of containerd 1.7 or later, or of CRI-O. Docker's containerd has `cri` among its disabled_plugins.",
      },
    );
    if (code === status.UNIMPLEMENTED) return incompatible;
    if (code === status.RESOURCE_EXHAUSTED && name === "ExecSync" && /send message larger/.test(details))
      return new CapdError("OutputTooLarge", "the command's output is more than a CRI engine passes on", {
        remedy: "Have it print less than 16 MiB, or write a file and read that.",
        retryable: false,
      });
    if (code !== status.UNAVAILABLE) {
      const known = BY_MESSAGE.find(([pattern]) => pattern.test(details))?.[1];
      return new CapdError(known ?? (code === status.NOT_FOUND ? "NotFound" : "EngineError"), details);
    }
    // The channel would wait ever longer between its tries, and it gives the reason only in words.
    if (this.#channel === channel) this.#channel = undefined;
    channel.close();
    const probe = connect(socket);
    const cause = await once(probe, "connect").then(
      () => new Error(details),
      (error: unknown) => error,
    );
    probe.destroy();
    return /protocol error/i.test(details) ? incompatible : unreachable(cause, this.#location);
  }
}
