import { readFileSync } from "node:fs";
import { Agent, type AgentOptions, type ClientRequest } from "node:http";
import { connect, isIP } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { connect as connectSecurely, createSecureContext, type SecureContext } from "node:tls";
import { CapdError, messageOf, systemCode } from "../../base/errors.js";
import { hostOf, urlOf, type EngineLocation, type TlsSettings } from "../location.js";
import { SshConnection } from "./ssh.js";

/** sshd turns away the eleventh login that is under way at once. */
const SSH_CONNECTIONS = 8;
/** Nobody closes a runtime, and an engine keeps an idle connection for ever. Over SSH each is a process and a login. */
const IDLE_MS = 5000;

/** Opens HTTP connections to the engine, wherever it is. */
export function agentFor(location: EngineLocation): Agent {
  const url = urlOf(location);
  if (!url) return localAgent(location.socket);
  if (url.protocol === "ssh:")
    return agentWith({ keepAlive: true, maxSockets: SSH_CONNECTIONS }, () => new SshConnection(url));
  const { tls } = location;
  const to = { host: hostOf(url), port: Number(url.port || (tls ? 2376 : 2375)) };
  if (!tls) return agentWith({ keepAlive: true }, () => connect(to));
  const security = {
    secureContext: secureContextOf(tls),
    rejectUnauthorized: tls.verify,
    servername: isIP(to.host) ? undefined : to.host,
  };
  return agentWith({ keepAlive: true }, () => connectSecurely({ ...to, ...security }));
}

/**
 * It keeps no connection: a local one costs nothing, and an engine that restarted may have closed it. But it asks the
 * engine to keep each, or that would hang up as it answers, and the end of an upload would fail with EPIPE.
 */
function localAgent(socket: string): Agent {
  const agent = agentWith({ keepAlive: true }, () => connect(socket));
  return Object.assign(agent, { keepSocketAlive: () => false });
}

function agentWith(options: AgentOptions, createConnection: () => Duplex): Agent {
  return Object.assign(new ClosingAgent(options), { createConnection });
}

/** Closes a connection that has lain idle. The option `timeout` would do so only for a real socket. */
class ClosingAgent extends Agent {
  readonly #timers = new WeakMap<Duplex, NodeJS.Timeout>();

  override keepSocketAlive(socket: Duplex): void {
    this.#timers.set(socket, setTimeout(() => socket.destroy(), IDLE_MS).unref());
    return super.keepSocketAlive(socket);
  }

  override reuseSocket(socket: Duplex, request: ClientRequest): void {
    clearTimeout(this.#timers.get(socket));
    super.reuseSocket(socket, request);
  }
}

function secureContextOf({ directory }: TlsSettings): SecureContext {
  const read = (name: string): Buffer | undefined => {
    try {
      return readFileSync(join(directory, `${name}.pem`));
    } catch (error) {
      if (systemCode(error) === "ENOENT") return undefined;
      throw error;
    }
  };
  try {
    return createSecureContext({ ca: read("ca"), cert: read("cert"), key: read("key") });
  } catch (cause) {
    throw new CapdError(
      "InvalidInput",
      `cannot use the engine's certificates in ${directory}: ${messageOf(cause)}`,
      {
        remedy: "Set DOCKER_CERT_PATH to a directory with its ca.pem, cert.pem and key.pem.",
        retryable: false,
      },
    );
  }
}
