import { createPrivateKey, X509Certificate } from "node:crypto";
import { isRecord } from "../../base/objects.js";
import type { PlaneState } from "./state.js";

const isText = (value: unknown): value is string => typeof value === "string";

/**
 * What is wrong with a parsed `plane.json`, if anything, in words that quote none of it. A key that does not fit would
 * otherwise show only as an API server that refuses us.
 */
export function damageIn(state: PlaneState): string | undefined {
  const { id, engine, authority, admin, signingKey, servers, apiServer, coreVersion, proxy, removing } =
    state;
  const checks: Record<string, () => unknown> = {
    id: () => isText(id) && id,
    engine: () =>
      [
        engine.id,
        engine.socket,
        engine.runtime ?? "",
        engine.host ?? "",
        engine.bind ?? "",
        engine.socketMountPath ?? "",
      ].every(isText),
    "authority.cert": () => new X509Certificate(authority.cert),
    "authority.key": () =>
      new X509Certificate(authority.cert).checkPrivateKey(createPrivateKey(authority.key)),
    "admin.cert": () => new X509Certificate(admin.cert).verify(new X509Certificate(authority.cert).publicKey),
    "admin.key": () => new X509Certificate(admin.cert).checkPrivateKey(createPrivateKey(admin.key)),
    signingKey: () => createPrivateKey(signingKey),
    servers: () =>
      servers === undefined || [servers.etcd, servers.apiserver, servers["controller-manager"]].every(isText),
    apiServer: () =>
      apiServer === undefined ? !state.used : isText(apiServer.address) && isPort(apiServer.hostPort),
    coreVersion: () => isText(coreVersion ?? ""),
    proxy: () => proxy === undefined || (isRecord(proxy) && Object.values(proxy).every(isText)),
    networks: () => (state.networks ?? []).every(isText),
    removing: () => removing === undefined || removing.every(isText),
  };
  const field = Object.entries(checks).find(([, check]) => !passes(check))?.[0];
  return field && `its ${field} is missing or not valid`;
}

function isPort(value: number): boolean {
  return Number.isInteger(value) && value > 0 && value < 2 ** 16;
}

function passes(check: () => unknown): boolean {
  try {
    return Boolean(check());
  } catch {
    return false;
  }
}
