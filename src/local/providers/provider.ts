import { CORE } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import type { Manifest, Metadata } from "../../base/objects.js";
import { versionOfImage } from "./core-version.js";
import { parseManifests, type Located } from "../../kube/manifests.js";

interface KeyReference {
  name: string;
  key: string;
}

interface Projection {
  items?: { key: string; path: string }[];
  optional?: boolean;
}

/** What we read of a Deployment's Pod. */
export interface PodContainer {
  name: string;
  image: string;
  imagePullPolicy?: string;
  command?: string[];
  args?: string[];
  env?: {
    name: string;
    value?: string;
    valueFrom?: { secretKeyRef?: KeyReference; configMapKeyRef?: KeyReference };
  }[];
  envFrom?: { prefix?: string; secretRef?: { name: string }; configMapRef?: { name: string } }[];
  ports?: { name?: string; containerPort: number }[];
  volumeMounts?: { name: string; mountPath: string; readOnly?: boolean; subPath?: string }[];
  securityContext?: { runAsUser?: number; runAsGroup?: number };
}

export interface PodSpec {
  serviceAccountName?: string;
  initContainers?: PodContainer[];
  containers?: PodContainer[];
  securityContext?: PodContainer["securityContext"];
  volumes?: {
    name: string;
    secret?: Projection & { secretName: string };
    configMap?: Projection & { name: string };
    hostPath?: { path: string };
    emptyDir?: object;
    projected?: object;
  }[];
}

export type Deployment = Manifest & {
  spec?: { replicas?: number; template?: { metadata?: Partial<Metadata>; spec?: PodSpec } };
};

/** A clusterctl components file, read. */
export interface Provider {
  /** The value of its provider label, such as `bootstrap-kubeadm`. */
  name: string;
  version: string;
  source: string;
  namespace: string;
  deployment: Deployment;
  pod: PodSpec;
  /** The controller's. */
  container: PodContainer;
  /** All but the Deployment. */
  objects: Located[];
}

export function unfit(source: string, problem: string): CapdError {
  return new CapdError("InvalidInput", `${source} cannot run as a provider: ${problem}`, {
    remedy: "Use a provider's components file, as clusterctl installs it.",
    retryable: false,
  });
}

export function parseProvider(text: string, source: string): Provider {
  const all = parseManifests(text, source);
  const deployments = all.filter(({ object }) => object.kind === "Deployment");
  const deployment = deployments[0]?.object as Deployment | undefined;
  if (!deployment || deployments.length > 1)
    throw unfit(source, `it holds ${deployments.length} Deployments, not one`);

  const pod = deployment.spec?.template?.spec ?? {};
  const container = pod.containers?.find(({ name }) => name === "manager");
  if (!container?.image) throw unfit(source, 'its Deployment has no container "manager" with an image');
  const name = deployment.metadata.labels?.[CORE.provider] ?? "";
  if (
    !/^(cluster-api|(bootstrap|control-plane|infrastructure|ipam|addon|runtime-extension)-[a-z0-9-]+)$/.test(
      name,
    )
  ) {
    throw unfit(source, `its Deployment has no label ${CORE.provider} with a value such as bootstrap-NAME`);
  }
  const version = versionOfImage(container.image) ?? "v0.0.0";
  const objects = all.filter(({ object }) => object !== deployment);
  return {
    name,
    version,
    source,
    namespace: deployment.metadata.namespace ?? "default",
    deployment,
    pod,
    container,
    objects,
  };
}

export function findObject<T extends Manifest = Manifest>(
  objects: readonly Located[],
  kind: string,
  name: string,
): T | undefined {
  return objects.find(({ object }) => object.kind === kind && object.metadata.name === name)?.object as
    | T
    | undefined;
}
