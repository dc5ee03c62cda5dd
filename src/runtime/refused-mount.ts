import { hasCode, type CapdError } from "../base/errors.js";

/** Engines refuse a missing source of a mount in their own words, and all name its path. */
export function refusesMount(error: unknown, source: string): error is CapdError {
  return hasCode(error, "EngineError", "NotFound") && error.message.includes(source);
}
