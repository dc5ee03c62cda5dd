import { gunzipSync } from "node:zlib";
import type { z } from "zod";
import { CapdError, systemCode } from "../base/errors.js";

const MAX_UNZIPPED_MIB = 64;

/** `where` names a place in the data. Neither may quote a value, which could be secret. */
export function invalid(where: string, problem: string): CapdError {
  return new CapdError("InvalidInput", `${where} ${problem}`);
}

/** `where` is the path to `value` itself. */
export function checked<T>(schema: z.ZodType<T>, value: unknown, where: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const { path = [], message = "" } = result.error.issues[0] ?? {};
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  throw invalid((where + steps.join("")).replace(/^\./, "") || "it", `is not valid (${message})`);
}

export function decodeBase64(bytes: Buffer, where: string): Buffer {
  const encoded = bytes.toString().replace(/\s/g, "");
  if (!/^[A-Za-z0-9+/]*={0,2}$/.test(encoded)) throw invalid(where, "has a content that is not base64");
  return Buffer.from(encoded, "base64");
}

export type Gunzip = (bytes: Buffer, where: string) => Buffer;

/** One for each payload: all that it unpacks counts against one limit, since gzip nests. */
export function limitedGunzip(): Gunzip {
  let left = MAX_UNZIPPED_MIB << 20;
  return (bytes, where) => {
    try {
      const unzipped = gunzipSync(bytes, { maxOutputLength: Math.max(left, 1) });
      left -= unzipped.length;
      return unzipped;
    } catch (error) {
      throw systemCode(error) === "ERR_BUFFER_TOO_LARGE"
        ? invalid(where, `takes the unpacked data beyond ${MAX_UNZIPPED_MIB} MiB`)
        : invalid(where, "has a content that is not gzip, or is damaged");
    }
  };
}
