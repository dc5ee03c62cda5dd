import { X509Certificate } from "node:crypto";
import { allSettled, eventually } from "../../../base/async.js";
import type { KeyPair } from "../../../base/certificates.js";
import type { Context } from "../../../base/context.js";
import { isKind } from "../../../base/objects.js";
import { fromBase64, toBase64 } from "../../../base/text.js";
import { SECRETS, type Secret } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import type { Located } from "../../../kube/manifests.js";
import { applyAll, applyClass } from "../../plane/apply.js";
import { installObjects } from "../../plane/components/install.js";
import { objectsFor } from "../../plane/components/objects.js";
import type { ProviderSource } from "../../providers/sources.js";
import { CLASS_NAME } from "../../spec/defaults.js";
import { workloadOf } from "./deployment.js";
import { awaitRollout } from "./rollout.js";

/**
 * Makes the providers run as Pods in the cluster behind `client`, and resolves once it takes Clusters. `authority`
 * signs their webhooks' certificates. A second call with the same providers changes nothing.
 */
export async function installProviders(
  client: KubeClient,
  sources: readonly ProviderSource[],
  authority: KeyPair,
  deadline: number,
  ctx: Context,
): Promise<void> {
  const objects: Located[] = [];
  const deployments: Located[] = [];
  for (const source of sources) {
    const provider = source.parse();
    const { configMaps, deployment } = workloadOf(source);
    for (const located of await objectsFor(provider, undefined, authority, ctx.clock))
      objects.push({ ...located, object: await keepingCertificate(client, located.object, authority, ctx) });
    objects.push(...configMaps.map((object) => ({ object, where: provider.source })));
    deployments.push({ object: deployment, where: provider.source });
  }
  const patiently = (attempt: () => Promise<unknown>): Promise<unknown> =>
    eventually(attempt, { codes: ["ApiUnavailable"], timeoutMs: deadline - ctx.clock.now() }, ctx);
  await patiently(() => installObjects(client, objects, ctx));
  await patiently(() => applyAll(client, deployments, ctx));
  await allSettled(deployments.map(({ object }) => awaitRollout(client, object, deadline, ctx)));
  // Its objects pass the webhooks of the four built-in providers, so this also waits for their Services.
  await patiently(() => applyClass(client, CLASS_NAME, ctx));
}

/** Any other object as it is. A serving certificate that we issued before, for the same names, stays. */
async function keepingCertificate<T extends Secret>(
  client: KubeClient,
  object: T,
  authority: KeyPair,
  ctx: Context,
): Promise<T> {
  const namesIn = ({ data }: Secret): string | undefined =>
    data?.["ca.crt"] === toBase64(authority.cert)
      ? new X509Certificate(fromBase64(data["tls.crt"] ?? "")).subjectAltName
      : undefined;
  if (!isKind(object, SECRETS) || !namesIn(object)) return object;
  const stored = await client.get(SECRETS, object.metadata, ctx);
  return stored && namesIn(stored) === namesIn(object) ? { ...object, data: stored.data } : object;
}
