import { posix } from "node:path";
import { gzipSync } from "node:zlib";
import type { Manifest } from "../../../base/objects.js";
import type { FileEntry } from "../../../runtime/types.js";
import { labelledFor } from "../../plane/components/objects.js";
import type { Deployment, PodContainer, PodSpec, Provider } from "../../providers/provider.js";
import type { ProviderSource } from "../../providers/sources.js";

/** On a provider's Pods: a digest of what they are made from. */
export const REVISION = "capd.cluster.x-k8s.io/revision";

/** A ConfigMap holds at most 1 MiB. */
const PART_BYTES = 700_000;
const PARTS_DIRECTORY = "/parts";

const UNPACK = `const fs = require("fs"), [target, ...parts] = process.argv.slice(1);
fs.writeFileSync(target, require("zlib").gunzipSync(Buffer.concat(parts.map((part) => fs.readFileSync(part)))));`;

export interface Workload {
  /** To be applied first. */
  configMaps: Manifest[];
  deployment: Deployment;
}

/** A provider's Deployment, for nodes that have its images from the engine. */
export function workloadOf(source: ProviderSource): Workload {
  const provider = source.parse();
  const [bundle] = source.files;
  const { pod, configMaps } = bundle ? withBundle(provider, bundle) : { pod: provider.pod, configMaps: [] };
  const preloaded = (container: PodContainer): PodContainer => ({
    ...container,
    imagePullPolicy: "IfNotPresent",
  });
  const { spec } = provider.deployment;
  const metadata = spec?.template?.metadata;
  const template = {
    metadata: { ...metadata, annotations: { ...metadata?.annotations, [REVISION]: source.revision } },
    spec: {
      ...pod,
      initContainers: pod.initContainers?.map(preloaded),
      containers: pod.containers?.map(preloaded),
    },
  };
  return {
    configMaps: configMaps.map((configMap) => labelledFor(provider, configMap)),
    deployment: labelledFor(provider, { ...provider.deployment, spec: { ...spec, template } }),
  };
}

/**
 * Our manager is one file in Node's image. It travels compressed in ConfigMaps, so that any node can run it and a
 * newer capd replaces no machine, and an init container puts it together.
 */
function withBundle(
  provider: Provider,
  { path, content }: FileEntry,
): { pod: PodSpec; configMaps: Manifest[] } {
  const { pod, container, deployment, namespace } = provider;
  const packed = gzipSync(content);
  const parts = Array.from({ length: Math.ceil(packed.length / PART_BYTES) }, (_, index) => ({
    name: `${deployment.metadata.name}-bundle-${index}`,
    data: packed.subarray(index * PART_BYTES, (index + 1) * PART_BYTES).toString("base64"),
  }));
  const whole = { name: "bundle", mountPath: posix.dirname(path) };
  const unpack = {
    name: "unpack",
    image: container.image,
    command: ["node", "-e", UNPACK],
    args: [path, ...parts.map(({ name }) => posix.join(PARTS_DIRECTORY, name))],
    securityContext: container.securityContext,
    volumeMounts: [whole, { name: "bundle-parts", mountPath: PARTS_DIRECTORY }],
  };
  return {
    configMaps: parts.map(({ name, data }) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name, namespace },
      binaryData: { [name]: data },
    })),
    pod: {
      ...pod,
      initContainers: [unpack, ...(pod.initContainers ?? [])],
      containers: pod.containers?.map((each) =>
        each === container ? { ...each, volumeMounts: [...(each.volumeMounts ?? []), whole] } : each,
      ),
      volumes: [
        ...(pod.volumes ?? []),
        { name: whole.name, emptyDir: {} },
        { name: "bundle-parts", projected: { sources: parts.map(({ name }) => ({ configMap: { name } })) } },
      ],
    },
  };
}
