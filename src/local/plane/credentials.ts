import { createAuthority, createSigningKey, issueCertificate } from "../../base/certificates.js";
import type { Clock } from "../../base/clock.js";
import { formatYaml } from "../../base/yaml.js";
import { kubeconfigFor } from "../../kube/kubeconfig.js";
import type { PlaneState } from "../host/state.js";

export type Credentials = Pick<PlaneState, "authority" | "admin" | "signingKey">;

/** File names, as `server-flags.ts` has them, and contents. */
export type PkiFiles = Record<string, string>;

export async function createCredentials(clock: Clock): Promise<Credentials> {
  const authority = await createAuthority("capd management plane", clock);
  const request = { commonName: "capd-admin", organization: "system:masters", usage: "client" } as const;
  return {
    authority,
    admin: await issueCertificate(authority, request, clock),
    signingKey: createSigningKey(),
  };
}

async function serverFiles(
  { authority }: Credentials,
  name: string,
  hosts: string[],
  clock: Clock,
): Promise<PkiFiles> {
  const { cert, key } = await issueCertificate(
    authority,
    { commonName: name, usage: "server", hosts },
    clock,
  );
  return { "ca.crt": authority.cert, [`${name}.crt`]: cert, [`${name}.key`]: key };
}

export function etcdFiles(credentials: Credentials, address: string, clock: Clock): Promise<PkiFiles> {
  return serverFiles(credentials, "etcd", [address], clock);
}

export async function apiServerFiles(
  credentials: Credentials,
  address: string,
  clock: Clock,
): Promise<PkiFiles> {
  const { admin, signingKey } = credentials;
  const hosts = [...new Set([address, "127.0.0.1", "localhost", "kubernetes"])];
  const own = await serverFiles(credentials, "apiserver", hosts, clock);
  return { ...own, "admin.crt": admin.cert, "admin.key": admin.key, "signing.key": signingKey };
}

export function controllerManagerFiles({ authority, admin }: Credentials, server: string): PkiFiles {
  return { "admin.conf": formatYaml(kubeconfigFor("plane", { server, ca: authority.cert, ...admin })) };
}
