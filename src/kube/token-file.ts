import { readFile } from "node:fs/promises";
import { CapdError, messageOf, systemCode } from "../base/errors.js";

/** Call it for each request: whoever wrote the token replaces it while we run. */
export async function readToken(path: string): Promise<string> {
  const remedy = "Put a token for the API server into that file.";
  const text = await readFile(path, "utf8").catch((cause: unknown) => {
    const reason = systemCode(cause) ?? messageOf(cause);
    throw new CapdError("InvalidInput", `cannot read the token file ${path}: ${reason}`, { remedy });
  });
  if (!text.trim()) throw new CapdError("InvalidInput", `the token file ${path} is empty`, { remedy });
  return text.trim();
}
