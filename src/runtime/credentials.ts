import { CapdError } from "../base/errors.js";
import { isRecord, parseObject } from "../base/objects.js";
import { fromBase64 } from "../base/text.js";
import { canonicalHost, repositoryOf, type Repository } from "./references.js";

export interface Login {
  /** A key of Docker's `auths`: a host, perhaps with a scheme, a port, a path, and `*` in its labels. */
  registry: string;
  username?: string;
  password?: string;
  identityToken?: string;
}

/**
 * The logins in the content of a `kubernetes.io/dockerconfigjson` or `kubernetes.io/dockercfg` Secret.
 * Errors name `source` and quote nothing of `text`.
 */
export function parseLogins(text: string, source: string): Login[] {
  const invalid = (reason: string): CapdError =>
    new CapdError("InvalidInput", `cannot read the registry logins in ${source}: ${reason}`, {
      remedy: "Make it again with `kubectl create secret docker-registry`.",
      retryable: false,
    });
  const config = parseObject(text);
  if (!config) throw invalid("it is not a JSON object");
  const auths = "auths" in config ? (config.auths ?? {}) : config;
  if (!isRecord(auths)) throw invalid('"auths" is not an object');
  return Object.entries(auths).flatMap(([registry, entry], index) => {
    const login = toLogin(registry, entry);
    if (typeof login === "string") throw invalid(`entry ${index + 1} ${login}`);
    return login ?? [];
  });
}

/** One entry of `auths`: its login, nothing if it is empty, or else what is wrong with it. */
export function toLogin(registry: string, entry: unknown): Login | string | undefined {
  if (!isRecord(entry)) return "is not an object";
  const fields = [entry.auth, entry.username, entry.password, entry.identitytoken].map(
    (value) => value ?? "",
  );
  if (!fields.every((value) => typeof value === "string")) return "has a field that is not a string";
  const [auth, plainName, plainPassword, identityToken] = fields;
  const pair = auth ? /^([^:]*):(.*)$/s.exec(fromBase64(auth)) : undefined;
  if (auth && !pair) return 'has an "auth" that is not the base64 of USER:PASSWORD';
  const [username, password] = pair ? pair.slice(1) : [plainName, plainPassword];
  if (!username && !password && !identityToken) return undefined;
  return {
    registry,
    ...(username && { username }),
    ...(password && { password }),
    ...(identityToken && { identityToken }),
  };
}

/** What a key stands for. A leading `/v1/` or `/v2/` is the registry's API and no part of a repository. */
export function scopeOf(key: string): Repository {
  const [host = "", ...path] = key.replace(/^https?:\/\//i, "").split("/");
  return { host: canonicalHost(host), path: path.join("/").replace(/^v[12](\/|$)/, "") };
}

/** The logins that may be sent for this image, the most specific first. */
export function loginsFor(image: string, logins: readonly Login[]): Login[] {
  const { host, path } = repositoryOf(image);
  return logins
    .map((login) => ({ login, scope: scopeOf(login.registry) }))
    .filter(({ scope }) => hostMatches(scope.host, host) && path.startsWith(scope.path))
    .toSorted(
      (a, b) =>
        b.scope.path.length - a.scope.path.length ||
        Number(a.scope.host.includes("*")) - Number(b.scope.host.includes("*")),
    )
    .map(({ login }) => login);
}

/** As for the kubelet, `*` stays within one label, and the ports must be the same. */
function hostMatches(pattern: string, host: string): boolean {
  const literals = pattern.split(/\*+/).map((part) => part.replaceAll(/[^\w-]/g, String.raw`\$&`));
  return new RegExp(`^${literals.join("[^.:]*")}$`).test(host);
}

/** Whether a registry wanted other credentials. That error's remedy is better than any about the image's name. */
export function isRefusedPull({ remedy }: CapdError): boolean {
  return remedy?.includes("imagePullSecrets") ?? false;
}
