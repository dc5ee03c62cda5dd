import { CORE } from "../../../api/names.js";
import { issueCertificate, type KeyPair } from "../../../base/certificates.js";
import type { Clock } from "../../../base/clock.js";
import { groupOf, keyOf, ofKind, type Manifest } from "../../../base/objects.js";
import { hostPort, toBase64 } from "../../../base/text.js";
import { SERVICES, type Service } from "../../../kube/builtins.js";
import type { Located } from "../../../kube/manifests.js";
import { findObject, unfit, type Provider } from "../../providers/provider.js";
import { CLUSTERCTL_LABEL, inventoryEntry } from "./inventory.js";

interface ClientConfig {
  service?: { name: string; path?: string; port?: number };
  url?: string;
  caBundle?: string;
}

interface Calling extends Manifest {
  webhooks?: { clientConfig: ClientConfig }[];
  spec?: { clientConfig?: ClientConfig; conversion?: { webhook?: { clientConfig?: ClientConfig } } };
}

/** Where a provider's process listens. `port` is given where it is not the one that its Service leads to. */
export interface Listener {
  address: string;
  port?: number;
}

/**
 * What to apply for a provider, less its Deployment. We stand in for cert-manager, whose Certificates become
 * Secrets, and for clusterctl's bookkeeping. One that runs outside any Pod has a listener, and the callers of its
 * Services get that address itself.
 */
export async function objectsFor(
  provider: Provider,
  listener: Listener | undefined,
  authority: KeyPair,
  clock: Clock,
): Promise<Located[]> {
  const result: Located[] = [{ object: inventoryEntry(provider), where: provider.source }];
  for (const { object, where } of provider.objects) {
    if (groupOf(object.apiVersion) !== "cert-manager.io") {
      result.push({
        object: redirected(withoutAggregatedRules(object), provider, listener, authority),
        where,
      });
    } else if (object.kind === "Certificate") {
      result.push({ object: await servingSecret(object, listener, authority, clock), where });
    }
  }
  return result.map(({ object, where }) => ({ object: labelledFor(provider, object), where }));
}

/** As clusterctl labels what it installs. */
export function labelledFor({ name }: Provider, object: Manifest): Manifest {
  const labels = { ...object.metadata.labels, [CLUSTERCTL_LABEL]: "", [CORE.provider]: name };
  return { ...object, metadata: { ...object.metadata, labels } };
}

/** Applying their empty list again would take a running provider's rights away for a moment. */
function withoutAggregatedRules(object: Manifest): Manifest {
  return object.aggregationRule ? { ...object, rules: undefined } : object;
}

async function servingSecret(
  certificate: Manifest,
  listener: Listener | undefined,
  authority: KeyPair,
  clock: Clock,
): Promise<Manifest> {
  const { secretName, dnsNames = [] } = certificate.spec as { secretName: string; dnsNames?: string[] };
  const request = {
    commonName: certificate.metadata.name,
    usage: "server",
    hosts: listener ? [listener.address, ...dnsNames] : dnsNames,
  } as const;
  const { cert, key } = await issueCertificate(authority, request, clock);
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: secretName, namespace: certificate.metadata.namespace },
    type: "kubernetes.io/tls",
    data: { "tls.crt": toBase64(cert), "tls.key": toBase64(key), "ca.crt": toBase64(authority.cert) },
  };
}

function redirected(
  object: Calling,
  provider: Provider,
  listener: Listener | undefined,
  authority: KeyPair,
): Manifest {
  const direct = (config: ClientConfig): ClientConfig => {
    if (!config.service) return config;
    const caBundle = toBase64(authority.cert);
    if (!listener) return { ...config, caBundle };
    const port = listener.port ?? targetPort(provider, config.service);
    return {
      url: `https://${hostPort(listener.address, port)}${config.service.path ?? ""}`,
      caBundle,
    };
  };
  if (object.webhooks) {
    return {
      ...object,
      webhooks: object.webhooks.map((hook) => ({ ...hook, clientConfig: direct(hook.clientConfig) })),
    };
  }
  if (object.kind === "ExtensionConfig" && object.spec?.clientConfig)
    return { ...object, spec: { ...object.spec, clientConfig: direct(object.spec.clientConfig) } };
  const conversion = object.spec?.conversion;
  if (!conversion?.webhook?.clientConfig) return object;
  const webhook = { ...conversion.webhook, clientConfig: direct(conversion.webhook.clientConfig) };
  return { ...object, spec: { ...object.spec, conversion: { ...conversion, webhook } } };
}

/** The container's port behind each port of its Services, by `NAMESPACE/NAME:PORT`. */
export function servicePorts(provider: Provider): [string, number][] {
  const objects = provider.objects.map(({ object }) => object);
  return ofKind(objects, SERVICES).flatMap(({ metadata, spec }) =>
    (spec?.ports ?? []).flatMap(({ port }): [string, number][] => {
      const target = containerPort(provider, metadata.name, port);
      return target ? [[`${keyOf(metadata)}:${port}`, target]] : [];
    }),
  );
}

function containerPort({ objects, container }: Provider, service: string, port: number): number | undefined {
  const entry = findObject<Manifest & Service>(objects, "Service", service)?.spec?.ports?.find(
    (candidate) => candidate.port === port,
  );
  const target = entry && (entry.targetPort ?? port);
  return typeof target === "string"
    ? container.ports?.find((named) => named.name === target)?.containerPort
    : target;
}

function targetPort(provider: Provider, { name, port = 443 }: { name: string; port?: number }): number {
  const number = containerPort(provider, name, port);
  if (number !== undefined) return number;
  throw unfit(provider.source, `port ${port} of the Service ${name} does not lead to its container`);
}
