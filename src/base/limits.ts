import { CapdError } from "./errors.js";

/** Bounds on input, far above real use. docs/security.md states them. */

export const MIB = 2 ** 20;

/** One file or download, and what it grows to by its variables or its aliases. */
export const LARGEST_TEXT = 16 * MIB;

/** Levels of YAML, and of defaults within defaults. */
export const DEEPEST = 200;

/** Keys that YAML's `<<` copies, in one text. */
export const MOST_MERGED = 500_000;

export function tooLarge(what: string): CapdError {
  return new CapdError("InvalidInput", `${what} is larger than ${LARGEST_TEXT / MIB} MiB`, {
    remedy: "Check that it is the right file, or split it.",
    retryable: false,
  });
}
