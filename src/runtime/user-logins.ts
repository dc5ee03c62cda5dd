import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { abortable, scope, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { messageOf, systemCode } from "../base/errors.js";
import { isRecord, parseObject } from "../base/objects.js";
import type { Variables } from "../base/variables.js";
import { scopeOf, toLogin, type Login } from "./credentials.js";
import { DOCKER_HUB, HUB_SERVER } from "./references.js";

/** The user's own login for a registry's canonical host. A rejection says why it cannot be read, with no secret. */
export type UserLogins = (host: string, ctx: Context) => Promise<Login | undefined>;

/** Long enough to unlock a key ring. */
const HELPER_TIMEOUT_MS = 30_000;

/** What `docker login` keeps in this directory, or with the helpers that it names. Read anew at each call. */
export function dockerLogins(directory: string, env: Variables): UserLogins {
  const path = join(directory, "config.json");
  return async (host, ctx) => {
    const text = await readFile(path, "utf8").catch((error: unknown) => {
      if (systemCode(error) === "ENOENT") return "";
      throw error;
    });
    const config = parseObject(text.trim() || "{}");
    if (!config) throw new Error(`${path} is not a JSON object`);
    const registry = host === DOCKER_HUB ? HUB_SERVER : host;
    const entryOf = (table: unknown): unknown => {
      if (!isRecord(table)) return undefined;
      if (Object.hasOwn(table, registry)) return table[registry];
      return Object.entries(table).find(([key]) => scopeOf(key).host === host)?.[1];
    };

    // An empty name in credHelpers exempts that registry from credsStore.
    const helper = entryOf(config.credHelpers) ?? config.credsStore;
    const helped = helper ? await askHelper(helper, registry, env, ctx) : undefined;
    const login = helped ?? toLogin(registry, entryOf(config.auths) ?? {});
    if (typeof login === "string") throw new Error(`the entry for ${host} in ${path} ${login}`);
    return login;
  };
}

async function askHelper(
  helper: unknown,
  registry: string,
  env: Variables,
  ctx: Context,
): Promise<Login | undefined> {
  if (typeof helper !== "string" || !/^[\w.+-]+$/.test(helper))
    throw new Error("Docker's configuration names a credential helper by something other than a plain name");
  const program = `docker-credential-${helper}`;
  const error = (): Error =>
    new Error(`${program} gave no answer within ${formatDuration(HELPER_TIMEOUT_MS)}`);
  using limited = scope(ctx, { ms: HELPER_TIMEOUT_MS, error });
  const output = await abortable(runHelper(program, registry, env, limited.signal), limited);
  if (output === undefined) return undefined;
  const { Username: username = "", Secret: secret } = parseObject(output) ?? {};
  if (typeof username !== "string" || typeof secret !== "string")
    throw new Error(`${program} answered with something other than a login`);
  if (!secret) return undefined;
  return username === "<token>"
    ? { registry, identityToken: secret }
    : { registry, username, password: secret };
}

/** Undefined if the helper has no such login. Its output may hold a secret, so no error repeats it. */
function runHelper(
  program: string,
  registry: string,
  env: Variables,
  signal: AbortSignal,
): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, ["get"], { env, signal }, (error, stdout) => {
      if (!error) resolve(stdout);
      else if (stdout.includes("credentials not found")) resolve(undefined);
      else if (error.code === "ENOENT") reject(new Error(`${program} is not on the PATH`));
      else reject(new Error(`${program} failed (${messageOf(error.code ?? error.signal)})`));
    });
    child.stdin?.on("error", () => undefined).end(registry);
  });
}
