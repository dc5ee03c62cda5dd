import { CapdError } from "../base/errors.js";
import type { PublishedPort } from "./types.js";

/** The error with the code `PortInUse` that a start rejects with. */
export class PortInUse extends CapdError {
  /** Undefined if the engine does not say which. */
  readonly hostPort: number | undefined;

  constructor(message: string, hostPort: number | undefined) {
    super("PortInUse", message);
    this.hostPort = hostPort;
  }
}

/** Whether the two cannot both be published. */
export function clash(a: PublishedPort, b: PublishedPort): boolean {
  const sameAddress = a.hostIP === b.hostIP || [a.hostIP, b.hostIP].includes("0.0.0.0");
  return a.hostPort === b.hostPort && a.protocol === b.protocol && sameAddress;
}
