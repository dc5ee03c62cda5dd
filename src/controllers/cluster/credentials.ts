import { CONTROL_PLANES, type KubeadmControlPlane } from "../../api/core.js";
import { CORE } from "../../api/names.js";
import { serves } from "../../api/ownership.js";
import { clusterSettings } from "../../api/settings.js";
import { allSettled } from "../../base/async.js";
import {
  createAuthority,
  isKeyAlgorithm,
  issueCertificate,
  type CertificateRequest,
  type KeyPair,
} from "../../base/certificates.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { groupOf, referenceTo } from "../../base/objects.js";
import { hostPort, toBase64 } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import { SECRETS } from "../../kube/builtins.js";
import { kubeconfigSecretName } from "../../kube/cluster-access.js";
import { API_SERVER_NAME, kubeconfigFor } from "../../kube/kubeconfig.js";
import { enableBackup } from "../../loadbalancer/container.js";
import type { Container } from "../../runtime/types.js";
import type { Task } from "../operations.js";
import { balancingOf, endpointOf, nodesOf, type ClusterScope } from "./observe.js";

/** Whether the cluster is about to be provisioned for a KubeadmControlPlane, behind our configuration of HAProxy. */
export function awaitsCredentials(scope: ClusterScope, container: Container): boolean {
  const { infraCluster, cluster } = scope;
  const { apiGroup, kind } = cluster.spec?.controlPlaneRef ?? {};
  return (
    apiGroup === groupOf(CONTROL_PLANES.apiVersion) &&
    kind === CONTROL_PLANES.kind &&
    !infraCluster.status?.initialization?.provisioned &&
    !cluster.status?.initialization?.infrastructureProvisioned &&
    !clusterSettings(infraCluster.spec).loadBalancer?.customHAProxyConfigTemplateRef?.name &&
    serves(container, endpointOf(scope).host) &&
    nodesOf(scope).length === 0
  );
}

/**
 * Makes the CA and the kubeconfig that the control plane would make a moment later, so that the load balancer's backup
 * server can answer under that CA. Resolves to whether it does. Without it the cluster is only slower to come.
 */
export function credentialsTask(scope: ClusterScope, container: Container): Task<boolean> {
  return {
    name: "credentials",
    input: container.id,
    work: (ctx) =>
      prepare(scope, container, ctx).catch((error: unknown) => {
        ctx.signal.throwIfAborted();
        ctx.log.warn({ err: error }, "Cluster API may take 30 seconds longer to connect to this cluster");
        return false;
      }),
  };
}

async function prepare(scope: ClusterScope, container: Container, ctx: Context): Promise<boolean> {
  const { env, cluster } = scope;
  const { name, namespace } = cluster.metadata;
  const [controlPlane, ...given] = await Promise.all([
    env.client.get(CONTROL_PLANES, { name: cluster.spec?.controlPlaneRef?.name ?? "", namespace }, ctx),
    // Not from the cache: a user's own need no label.
    env.client.get(SECRETS, { name: `${name}-ca`, namespace }, ctx),
    env.client.get(SECRETS, { name: kubeconfigSecretName(name), namespace }, ctx),
  ]);
  if (!controlPlane || given.some(Boolean)) return false;
  const { encryptionAlgorithm: algorithm = "RSA-2048", caCertificateValidityPeriodDays: days } =
    controlPlane.spec.kubeadmConfigSpec?.clusterConfiguration ?? {};
  if (!isKeyAlgorithm(algorithm)) return false;

  const { host = "", port } = endpointOf(scope);
  const authority = await createAuthority("kubernetes", ctx.clock, { algorithm, days });
  const issue = (request: CertificateRequest): Promise<KeyPair> =>
    issueCertificate(authority, request, ctx.clock);
  const storeSecrets = async (): Promise<void> => {
    const [admin] = await Promise.all([
      issue({
        commonName: "kubernetes-admin",
        organization: "system:masters",
        usage: "client",
        algorithm,
        days: 365,
      }),
      store(scope, controlPlane, `${name}-ca`, { "tls.crt": authority.cert, "tls.key": authority.key }, ctx),
    ]);
    const access = { server: `https://${hostPort(host, port)}`, ca: authority.cert, ...admin };
    const value = formatYaml(kubeconfigFor(name, access, `${name}-admin`));
    await store(scope, controlPlane, kubeconfigSecretName(name), { value }, ctx);
  };
  const serve = async (): Promise<void> => {
    // Through a published port, kubeconfigs ask for the name.
    const hosts = [host, API_SERVER_NAME];
    const pair = await issue({ commonName: "capd-backup", usage: "server", hosts, days: 1 });
    await enableBackup(env.runtime, container.name, pair, balancingOf(scope), uninterruptible(ctx));
  };
  await allSettled([storeSecrets(), serve()]);
  return true;
}

/** As the control plane stores its own. It renews the kubeconfig, and they go with it. */
async function store(
  { env, cluster }: ClusterScope,
  controlPlane: KubeadmControlPlane,
  name: string,
  data: Record<string, string>,
  ctx: Context,
): Promise<void> {
  const metadata = {
    name,
    namespace: cluster.metadata.namespace,
    labels: { [CORE.clusterName]: cluster.metadata.name },
    ownerReferences: [{ ...referenceTo(controlPlane), controller: true, blockOwnerDeletion: true }],
  };
  const encoded = Object.fromEntries(Object.entries(data).map(([key, text]) => [key, toBase64(text)]));
  await env.client.create(SECRETS, { metadata, type: "cluster.x-k8s.io/secret", data: encoded }, ctx);
}
