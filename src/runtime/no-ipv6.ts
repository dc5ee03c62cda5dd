import { CapdError } from "../base/errors.js";

/** The `EngineError` of a start on a dual-stack network that the engine has accepted and its host cannot set up. */
export class NoIpv6 extends CapdError {
  constructor(message: string) {
    super("EngineError", message, {
      remedy:
        "Turn on IPv6 on the engine's host, or remove the network's containers so that it can be made for IPv4 alone.",
    });
  }
}
