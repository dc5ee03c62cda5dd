import { z } from "zod";
import { check } from "./issues.js";
import type { ClusterOptions } from "./options.js";
import { flags, kubeadmPatch, labelValue } from "./kubeadm/schema.js";

export const CONFIG_FORMAT = 1;

const text = z.string().min(1, "must not be empty");
const texts = z.array(text);
const count = (least: number, most: number): z.ZodInt => {
  const range = `must be from ${least} to ${most}`;
  return z.int().min(least, range).max(most, range);
};

// No plain strings, for which a file's `true` would be text.
const portText = z.templateLiteral([z.string(), z.int()]);
const sizeText = z.templateLiteral([z.number(), z.enum(["K", "M", "G", "T", "Ki", "Mi", "Gi", "Ti"])]);

const group = z.strictObject({
  name: text,
  replicas: count(0, 10_000).describe("Default for a new group: 1.").optional(),
  pool: z.boolean().describe("A MachinePool, not a MachineDeployment.").optional(),
  simulated: z.boolean().describe("Its Nodes have no container.").optional(),
  simulatedTaint: z.boolean().describe("False lets any Pod onto simulated Nodes.").optional(),
  spot: z.boolean().describe("Its machines can be interrupted.").optional(),
  cpu: z.union([text, z.number()], { error: "must be a quantity such as 2 or 500m" }).optional(),
  memory: text.describe("Such as 2Gi.").optional(),
  gpus: count(0, 1000).optional(),
  devices: z
    .strictObject({
      driver: text.describe("Such as gpu.example.com. Their DeviceClass has this name too."),
      count: count(1, 128).describe("For each Node. Default: 1.").optional(),
      attributes: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
    })
    .describe("For dynamic resource allocation.")
    .optional(),
  labels: z.record(z.string(), labelValue).optional(),
  taints: texts.describe("KEY[=VALUE]:EFFECT.").optional(),
  faults: texts.describe("As for `capd scale --fault`.").optional(),
});

const mirror = z.strictObject({
  registry: text,
  endpoints: texts.min(1).max(10),
  insecure: z.boolean().optional(),
});

const fields = {
  name: text.describe("Default: capd."),
  version: text.describe("Kubernetes' version, such as v1.37.0."),
  nodeImage: text.describe("In place of the published image for the version."),
  controlPlanes: count(1, 9).describe("An odd number. Default: 1."),
  workers: count(0, 1000).describe("Default: 0, and Pods run on the control plane."),
  groups: z.array(group).describe("Further groups of workers."),
  cni: text.describe("builtin, none, or the path of a manifest."),
  networkPolicy: z
    .boolean()
    .describe("Whether the built-in pod network enforces NetworkPolicy. Default: true."),
  podRanges: texts.min(1).max(2).describe("One for each address family."),
  serviceRanges: texts.min(1).max(2).describe("One for each address family."),
  images: texts.max(1000).describe("Images that every node gets before it is Ready."),
  ports: z
    .array(z.union([text, z.int()], { error: "must be a port such as 8080:30080" }))
    .max(100)
    .describe("[[ADDRESS:]HOST:]NODEPORT[/udp]."),
  ingress: z
    .union([z.boolean(), count(0, 65_535), portText], {
      error: "must be true, false, a port or ADDRESS:PORT",
    })
    .describe("Serves Ingresses at this port of the host, or at a free one."),
  ingressTls: count(1, 65_535).describe("The same for HTTPS."),
  gatewayApi: z.boolean().describe("Installs Gateway API's CRDs, and serves HTTPRoutes too."),
  imageCache: z
    .union([z.boolean(), sizeText], { error: "must be true, false or a size such as 20Gi" })
    .describe("Nodes pull through a cache that all clusters share. A size sets its limit."),
  registry: z
    .union([z.boolean(), count(1, 65_535)], { error: "must be true, false or a port" })
    .describe("A registry at localhost:5001, or at this port."),
  registryMirrors: z.array(mirror).max(99).describe("For containerd on the nodes."),
  mounts: texts.describe("HOST:NODE[:ro], for every node."),
  caCerts: texts.describe("Paths of PEM files with roots to trust."),
  storage: z.boolean().describe("False leaves out the default StorageClass."),
  sharedStorage: z.boolean().describe("Its volumes are on every node, and outlast each."),
  featureGates: z.record(z.string().regex(/^\w+$/), z.boolean()).describe("For every component."),
  apiServerFlags: flags.describe("By name, without the dashes."),
  kubeadmPatches: z.array(kubeadmPatch).describe("Parts of kubeadm's documents."),
  containerdPatches: texts.max(100).describe("TOML, merged into containerd's configuration."),
  providers: texts.describe("Paths of further providers' components files."),
  coreVersion: text.describe("Cluster API's version."),
  timeouts: z.strictObject({
    ready: text.describe("For the whole cluster. Default: 10m.").optional(),
    bootstrap: text.describe("For one machine. Default: 5m.").optional(),
  }),
} satisfies { [Field in keyof ClusterOptions]-?: z.ZodType<ClusterOptions[Field]> };

const config = z
  .strictObject({
    format: z
      .literal(CONFIG_FORMAT, `must be ${CONFIG_FORMAT}: a newer capd may take it`)
      .describe("The version of this file's format."),
    $schema: z.string(),
    ...fields,
  })
  .partial()
  .meta({ title: "capd.yaml", description: "A cluster for `capd up --config` and `startCluster`." });

export function checkOptions(value: unknown, source: string): ClusterOptions {
  const {
    format: _,
    $schema: __,
    ...options
  } = check(config, value, source, "Correct that. docs/configuration.md lists the fields.");
  return options;
}

/** For editors. */
export function jsonSchema(): string {
  return `${JSON.stringify(z.toJSONSchema(config, { io: "input", target: "draft-7" }), undefined, 2)}\n`;
}
