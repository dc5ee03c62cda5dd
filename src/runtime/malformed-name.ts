import { hasCode } from "../base/errors.js";

/** The words of the parser that all engines share. */
const MALFORMED =
  /invalid (reference|tag|(checksum )?digest)|repository name|unsupported digest algorithm|64-byte hex/i;

/** Whether an engine refused an image's name. It has no such image then, and a pull says what is wrong with the name. */
export function isMalformedName(error: unknown): boolean {
  return hasCode(error, "EngineError") && MALFORMED.test(error.message);
}
