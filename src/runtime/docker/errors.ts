import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { CapdError, type ErrorCode } from "../../base/errors.js";
import { parseObject } from "../../base/objects.js";
import { truncate } from "../../base/text.js";
import { NoIpv6 } from "../no-ipv6.js";
import { PortInUse } from "../port-in-use.js";

/** Engines tell these apart only in words: Podman answers most of them with 500. */
const BY_MESSAGE: [RegExp, ErrorCode][] = [
  [/name .* is already in use|network with name .* already exists|network already exists/i, "NameInUse"],
  [/port is already allocated|ports are not available|(bind|listen).*address already in use/i, "PortInUse"],
  [/address already in use|pool overlaps with other one/i, "AddressInUse"],
  [/ip address \S+ is already allocated|subnet \S+ is already used|duplicate allocation/i, "AddressInUse"],
  [/no such image|image not known/i, "ImageUnavailable"],
  [/is not running|is restarting|is paused|exec sessions on running containers/i, "NotRunning"],
  [/no such container|network not found/i, "NotFound"],
];

/** What netavark says where IPv6 is turned off, and where the kernel lacks it. */
const NO_IPV6 = /is ipv6 enabled in the kernel|sysctl.*net[./]ipv6[./]conf[./]all[./]forwarding/i;

export function fromResponse(status: number, message: string): CapdError {
  if (message.includes("netavark") && NO_IPV6.test(message)) return new NoIpv6(message);
  const code = BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
  if (code === "PortInUse") {
    // The host's address comes first. The container's may follow.
    const port = /(?:\d\.\d+\.\d+\.\d+|\]|::[\da-f]*):(\d+)\b/.exec(message)?.[1];
    return new PortInUse(message, port ? Number(port) : undefined);
  }
  return new CapdError(code ?? (status === 404 ? "NotFound" : "EngineError"), message);
}

/** 304 answers the start of a running container and the stop of a stopped one. */
const SUCCESS = [200, 201, 204, 304];

/** Reads the body only to reject with it. */
export async function checkResponse(response: IncomingMessage, wantedUpgrade: boolean): Promise<void> {
  const status = response.statusCode ?? 0;
  if (SUCCESS.includes(status)) {
    if (!wantedUpgrade) return;
    throw new CapdError("EngineError", "the engine, or a proxy before it, refused to upgrade the connection");
  }
  const body = await text(response);
  const { message = truncate(body.trim(), 400) } = (parseObject(body) ?? {}) as { message?: string };
  // What Go's servers say to a client that left out TLS.
  if (status === 400 && message.includes("to an HTTPS server")) throw new Error(message);
  throw fromResponse(status, message || `status ${status}`);
}
