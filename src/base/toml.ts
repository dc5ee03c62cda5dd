import * as toml from "smol-toml";
import { CapdError } from "./errors.js";

/** Whole numbers come as bigint, so that `formatToml` writes 1 and 1.0 back as they were. Errors quote nothing. */
export function parseToml(text: string, source: string): Record<string, unknown> {
  try {
    return toml.parse(text, { integersAsBigInt: true });
  } catch (error) {
    const where = error instanceof toml.TomlError ? ` at its line ${error.line}` : "";
    throw new CapdError("InvalidInput", `${source}: is not valid TOML${where}`, {
      remedy: "Correct it.",
      retryable: false,
    });
  }
}

export function formatToml(value: unknown): string {
  return `${toml.stringify(value, { numbersAsFloat: true })}\n`;
}
