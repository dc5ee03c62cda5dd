import type { CapdError } from "../base/errors.js";
import { signatureOf } from "../base/failures.js";

export interface Failure {
  error: CapdError;
  at: number;
}

/** Longer than an engine takes to restart, and short enough for a command to end within a minute. */
const REPEATING_MS = 30_000;

/** Whether the last of an unbroken run of failures has come often enough, and for long enough, to be there to stay. */
export function repeats(run: readonly Failure[]): boolean {
  const last = run.at(-1);
  // A conflict says that someone else has got further.
  if (!last || last.error.code === "Conflict") return false;
  const signature = signatureOf(last.error.message);
  const same = run.filter(({ error }) => signatureOf(error.message) === signature);
  // On a loaded machine, anything may run out of time twice.
  const enough = last.error.code === "Timeout" ? 3 : 2;
  return same.length >= enough && same.some(({ at }) => last.at - at >= REPEATING_MS);
}
