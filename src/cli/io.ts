import type { Writable } from "node:stream";
import type { Bytes } from "../base/streams.js";
import type { Variables } from "../base/variables.js";

/** The process, as far as commands see it. Data goes to `stdout`, and all else to `stderr`. */
export interface Io {
  readonly env: Variables;
  readonly stdin: () => Bytes;
  readonly stdout: Writable;
  readonly stderr: Writable & { isTTY?: boolean; columns?: number; rows?: number };
  /** Ends at Ctrl-C. */
  readonly signal: AbortSignal;
  /** `printJson` notes here that the command has its one document. */
  readonly printed?: { json: boolean };
}

export function printJson({ stdout, printed }: Io, value: unknown): void {
  if (printed) printed.json = true;
  stdout.write(`${JSON.stringify(value, undefined, 2)}\n`);
}
