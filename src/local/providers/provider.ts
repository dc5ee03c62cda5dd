import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { CORE } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import type { Json, Manifest, Metadata } from "../../base/objects.js";
import { parseManifests, type Located } from "../../kube/manifests.js";
import { versionOfImage } from "./core-version.js";

export type PodContainer = Json<V1Container> & { image: string };

export type PodSpec = Omit<Json<V1PodSpec>, "containers" | "initContainers"> &
  Partial<Record<"containers" | "initContainers", PodContainer[]>>;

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

export function isProviderName(name: string): boolean {
  return /^(cluster-api|(bootstrap|control-plane|infrastructure|ipam|addon|runtime-extension)-[a-z0-9-]+)$/.test(
    name,
  );
}

export function isRuntimeExtension(name: string): boolean {
  return name.startsWith("runtime-extension-");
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
  if (!isProviderName(name)) {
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
