import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CapdError, messageOf } from "../base/errors.js";
import type { TlsSettings } from "./location.js";

export interface DockerContext {
  name: string;
  host: string;
  tls?: TlsSettings;
}

/** The context that Docker's own command would use, from its configuration in `directory`. */
export function dockerContext(directory: string, chosen: string | undefined): DockerContext | undefined {
  const config = join(directory, "config.json");
  const name =
    chosen || (existsSync(config) ? readJson<{ currentContext?: string }>(config).currentContext : "");
  if (!name || name === "default") return undefined;
  const id = createHash("sha256").update(name).digest("hex");
  type Meta = { Endpoints?: { docker?: { Host?: string; SkipTLSVerify?: boolean } } };
  const { Host: host, SkipTLSVerify: trusting } =
    readJson<Meta>(join(directory, "contexts/meta", id, "meta.json")).Endpoints?.docker ?? {};
  const keys = join(directory, "contexts/tls", id, "docker");
  const tls = trusting || existsSync(keys) ? { directory: keys, verify: !trusting } : undefined;
  return host ? { name, host, tls } : undefined;
}

function readJson<T>(path: string): T {
  try {
    return JSON.parse(readFileSync(path, "utf8").trim() || "{}") as T;
  } catch (cause) {
    // The parser's message quotes the file, which may hold registry credentials.
    const reason = cause instanceof SyntaxError ? "it is not valid JSON" : messageOf(cause);
    throw new CapdError("InvalidInput", `cannot read the current Docker context from ${path}: ${reason}`, {
      remedy: "Choose a context with `docker context use`, or name a socket with --socket or CAPD_SOCKET.",
      retryable: false,
    });
  }
}
