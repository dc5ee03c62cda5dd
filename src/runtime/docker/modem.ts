import type { Agent, ClientRequest } from "node:http";
import type { Readable } from "node:stream";
import { inspect, promisify } from "node:util";
import type { EngineLocation } from "../location.js";
import { agentFor } from "../remote/agent.js";
import { Docker } from "./dockerode.js";

export type Dial = Parameters<Docker["modem"]["dial"]>[0];

/** The modem formats each request in full for its debug log, registry logins and the agent's sockets included. */
const UNPRINTED = { [inspect.custom]: () => "[hidden]" };
/** It takes 304, a repeated start or stop, for a failure, and its errors bury the engine's words. */
const ANY_STATUS = new Proxy({}, { get: () => true });

/** dockerode's transport over our agent. A request resolves to the unread response, or to the upgraded socket. */
export function modemFor(location: EngineLocation): (request: Dial) => Promise<Readable> {
  const agent = agentFor(location) as Agent & { addRequest(request: ClientRequest, to: object): void };
  const add = agent.addRequest.bind(agent);
  // It would follow a redirect past the agent, to this machine's port 80, with no handler for errors.
  agent.addRequest = (request, to) => {
    request.prependListener("response", ({ headers }) => delete headers.location);
    add(request, to);
  };
  // The agent does the connecting. With a `socketPath`, the modem leaves a request's path as it is.
  const options = { agent: Object.assign(agent, UNPRINTED), socketPath: location.socket };
  const { modem } = withoutEnvironment(() => new Docker(options));
  const dial = promisify(modem.dial.bind(modem));
  // If it reads a body itself, it logs that, a container's Env included, and waits for ever on one that is cut short.
  const fixed = { isStream: true, statusCodes: ANY_STATUS };
  return (request) =>
    dial({ ...request, ...fixed, headers: { host: "engine", ...UNPRINTED } }) as Promise<Readable>;
}

/** Whatever its options, a modem takes DOCKER_HOST, and throws if that or a file in DOCKER_CERT_PATH is amiss. */
function withoutEnvironment<T>(make: () => T): T {
  const { env } = process;
  process.env = {};
  try {
    return make();
  } finally {
    process.env = env;
  }
}
