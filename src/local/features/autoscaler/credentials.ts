import type { Cluster, WorkerGroup } from "../../../api/core.js";
import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { referenceTo, resourceOf, type Manifest, type Metadata } from "../../../base/objects.js";
import { formatYaml } from "../../../base/yaml.js";
import { SERVICE_ACCOUNTS } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import { kubeconfigFor, type Access } from "../../../kube/kubeconfig.js";
import { tokenFor } from "../../plane/components/install.js";
import { managementRules, WORKLOAD_RULES, WORKLOAD_SYSTEM_RULES, type Rule } from "./rights.js";

/** The autoscaler's two ServiceAccounts. A token lasts until its account is deleted. */

const RBAC = "rbac.authorization.k8s.io";
const IN_WORKLOAD: Metadata = { name: "capd-autoscaler", namespace: "kube-system" };

function inManagement(cluster: Cluster): Metadata {
  const { name, namespace } = cluster.metadata;
  return { name: `capd-autoscaler-${name}`, namespace, ownerReferences: [referenceTo(cluster)] };
}

function binding(kind: "Role" | "ClusterRole", account: Metadata, rules: readonly Rule[]): Manifest[] {
  const { name, namespace } = account;
  const metadata = kind === "Role" ? account : { name };
  const apiVersion = `${RBAC}/v1`;
  return [
    { apiVersion, kind, metadata, rules },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ kind: SERVICE_ACCOUNTS.kind, name, namespace }],
    },
  ];
}

function accountWith(metadata: Metadata, near: readonly Rule[], everywhere?: readonly Rule[]): Manifest[] {
  return [
    { apiVersion: SERVICE_ACCOUNTS.apiVersion, kind: SERVICE_ACCOUNTS.kind, metadata },
    ...binding("Role", metadata, near),
    ...(everywhere ? binding("ClusterRole", metadata, everywhere) : []),
  ];
}

async function grant(
  client: KubeClient,
  account: Metadata,
  objects: readonly Manifest[],
  ctx: Context,
): Promise<string> {
  await allSettled(objects.map((object) => client.apply(resourceOf(object), object, ctx)));
  return tokenFor(
    client,
    { pod: { serviceAccountName: account.name }, namespace: account.namespace ?? "" },
    ctx,
  );
}

async function revoke(client: KubeClient, objects: readonly Manifest[], ctx: Context): Promise<void> {
  await allSettled(objects.map((object) => client.delete(resourceOf(object), object.metadata, ctx)));
}

/** Resolves to a token. Its objects go with the Cluster, and earlier tokens get the new rights too. */
export function grantManagement(
  client: KubeClient,
  cluster: Cluster,
  { groups, autoscaled }: { groups: readonly WorkerGroup[]; autoscaled: readonly WorkerGroup[] },
  ctx: Context,
): Promise<string> {
  const account = inManagement(cluster);
  return grant(client, account, accountWith(account, managementRules(groups, autoscaled)), ctx);
}

export function revokeManagement(client: KubeClient, cluster: Cluster, ctx: Context): Promise<void> {
  return revoke(client, accountWith(inManagement(cluster), []), ctx);
}

const workloadObjects = (): Manifest[] => accountWith(IN_WORKLOAD, WORKLOAD_SYSTEM_RULES, WORKLOAD_RULES);

/** Resolves to a token. */
export function grantWorkload(workload: KubeClient, ctx: Context): Promise<string> {
  return grant(workload, IN_WORKLOAD, workloadObjects(), ctx);
}

export function revokeWorkload(workload: KubeClient, ctx: Context): Promise<void> {
  return revoke(workload, workloadObjects(), ctx);
}

/** The same server, with nothing of the administrator's. */
export function withToken({ server, serverName, ca }: Access, token: string): Access {
  return { server, serverName, ca, token };
}

export function kubeconfigText(name: string, access: Access): string {
  return formatYaml(kubeconfigFor(name, access));
}
