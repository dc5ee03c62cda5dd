import { CapdError } from "../base/errors.js";

/** The error with the code `PortInUse` that a start rejects with. */
export class PortInUse extends CapdError {
  /** Undefined if the engine does not say which. */
  readonly hostPort: number | undefined;

  constructor(message: string, hostPort: number | undefined) {
    super("PortInUse", message);
    this.hostPort = hostPort;
  }
}
