import { CapdError } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import type { UserLogins } from "./user-logins.js";

export const RUNTIMES = ["docker", "podman", "cri", "kubernetes"] as const;
export type RuntimeName = (typeof RUNTIMES)[number];

export interface TlsSettings {
  /** Holds `ca.pem`, `cert.pem` and `key.pem`. Each may be absent. */
  directory: string;
  verify: boolean;
}

export interface EngineLocation {
  runtime: RuntimeName;
  /** No one named the runtime, so what answers may correct it. */
  guessed?: boolean;
  /** The path of a Unix socket, a `tcp://` or `ssh://` URL, or the address of a host cluster. */
  socket: string;
  /** What led us to this socket, for error messages. */
  origin: string;
  tls?: TlsSettings;
  /** Asked only when an image has to be pulled. */
  userLogins?: UserLogins;
  /** For a host cluster: where KUBECONFIG is read, and what a credential plugin runs with. */
  env?: Variables;
}

/** Undefined for a Unix socket and for a host cluster. */
export function urlOf({ socket }: Pick<EngineLocation, "socket">): URL | undefined {
  return /^\w+:\/\//.test(socket) ? new URL(socket) : undefined;
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

/** What answers on a socket is not the runtime that we took it for. */
export class OtherRuntime extends CapdError {
  readonly runtime: RuntimeName;

  constructor(socket: string, runtime: RuntimeName) {
    super("EngineIncompatible", `the engine at ${socket} is of the runtime ${runtime}`, {
      remedy: `Pass --runtime ${runtime}, or name another socket with --socket or CAPD_SOCKET.`,
    });
    this.runtime = runtime;
  }
}
