import { applyPatch, type Operation } from "rfc6902";
import { CapdError } from "./errors.js";
import { copyOf, isRecord } from "./objects.js";

/** JSON Patch, RFC 6902. `source` begins each error, and none quotes a value. */

const NEEDS: Record<string, string | undefined> = {
  add: "value",
  replace: "value",
  test: "value",
  move: "from",
  copy: "from",
  remove: "path",
};

function invalid(message: string): CapdError {
  return new CapdError("InvalidInput", message, { remedy: "Correct that patch.", retryable: false });
}

export function checkJsonPatch(patch: unknown, source: string): Operation[] {
  if (!Array.isArray(patch)) throw invalid(`${source}: must be a list of operations, each with op and path`);
  for (const [index, operation] of patch.entries()) {
    const fields = isRecord(operation) ? operation : {};
    const needed = Object.hasOwn(NEEDS, String(fields.op)) ? NEEDS[String(fields.op)] : undefined;
    const isPointer = (value: unknown): boolean => typeof value === "string" && value.startsWith("/");
    const fault = !needed
      ? `needs an op: ${Object.keys(NEEDS).join(", ")}`
      : !isPointer(fields.path)
        ? "needs a path that begins with /"
        : (needed === "from" ? !isPointer(fields.from) : !(needed in fields)) && `needs a ${needed}`;
    if (fault) throw invalid(`${source}: its operation ${index + 1} ${fault}`);
  }
  return patch as Operation[];
}

/** `document` stays as it is. */
export function withJsonPatch<T>(document: T, patch: readonly Operation[], source: string): T {
  const copy = copyOf(document);
  for (const operation of patch) {
    const [error] = applyPatch(copy, [operation]);
    const why = operation.op === "test" ? "it has another value" : "there is no such place";
    if (error) throw invalid(`${source}: cannot ${operation.op} ${JSON.stringify(operation.path)}: ${why}`);
  }
  return copy;
}
