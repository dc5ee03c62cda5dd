import type { V1PolicyRule, V1Volume } from "@kubernetes/client-node";
import type { Context } from "../../base/context.js";
import { anyVersion, resource, type KubeObject, type OwnerReference } from "../../base/objects.js";
import { SERVICE_ACCOUNTS } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import type { PodRecord } from "../pods.js";
import type { Mount } from "../types.js";

/** A container that mounts the engine's socket gets a ServiceAccount in its place, with a Role in our namespace. */

/** Stands for that socket. There is no such file. */
export const ACCOUNT_PATH = "/run/capd/service-account";
/** An annotation on its Pod, and the file that shows it: what the Role does not let it read of the host cluster. */
export const FACTS = "capd.cluster.x-k8s.io/host";
export const FACTS_FILE = "host.json";

/** All that the adapter does in its namespace, apart from making such accounts. */
export const RULES: V1PolicyRule[] = Object.entries({
  pods: ["get", "list", "watch", "create", "patch", "delete"],
  "pods/exec": ["get", "create"],
  "pods/log": ["get"],
  "pods/ephemeralcontainers": ["patch"],
  services: ["get", "create", "delete"],
  persistentvolumeclaims: ["get", "create", "delete"],
  events: ["list"],
}).map(([name, verbs]) => ({ apiGroups: [""], resources: [name], verbs }));

const RBAC = "rbac.authorization.k8s.io";
const [ROLES, ROLE_BINDINGS] = [resource(`${RBAC}/v1`, "Role"), resource(`${RBAC}/v1`, "RoleBinding")];

export function isAccount(mount: Mount): boolean {
  return mount.type === "bind" && mount.source === ACCOUNT_PATH;
}

export function accountName({ id }: PodRecord): string {
  return `capd-${id}`;
}

export function accountVolume(): Omit<V1Volume, "name"> {
  const fields = { namespace: "metadata.namespace", [FACTS_FILE]: `metadata.annotations['${FACTS}']` };
  const items = Object.entries(fields).map(([path, fieldPath]) => ({ path, fieldRef: { fieldPath } }));
  const sources = [
    { serviceAccountToken: { path: "token" } },
    { configMap: { name: "kube-root-ca.crt" } },
    { downwardAPI: { items } },
  ];
  return { projected: { sources } };
}

/** Gives the account its Role, and makes all three the property of its Pod. */
export async function grant(
  client: KubeClient,
  account: KubeObject,
  ownerReferences: OwnerReference[],
  ctx: Context,
): Promise<void> {
  const { name, namespace } = account.metadata;
  const metadata = { name, namespace, ownerReferences };
  await client.patch(SERVICE_ACCOUNTS, anyVersion(account), { metadata: { ownerReferences } }, ctx);
  await client.create(ROLES, { metadata, rules: RULES }, ctx);
  const roleRef = { apiGroup: RBAC, kind: "Role", name };
  const subjects = [{ kind: "ServiceAccount", name, namespace }];
  await client.create(ROLE_BINDINGS, { metadata, roleRef, subjects }, ctx);
}
