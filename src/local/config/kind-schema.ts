import { z } from "zod";
import { messageOf } from "../../base/errors.js";
import { isLabelValue, isQualifiedName } from "../../base/objects.js";
import { parseYaml } from "../../base/yaml.js";
import { kubeadmPatch } from "./patch-schema.js";

/** kind's configuration, v1alpha4. What capd has no counterpart for is refused here, with the way round. */

const port = (least: number): z.ZodInt => z.int().min(least, "is not a port").max(65_535, "is not a port");
const lacking = (advice: string): string => `has no counterpart in capd: ${advice}`;
const only = (values: readonly (string | number)[], advice: string): z.ZodType =>
  z.literal(values, lacking(advice));
const none = (advice: string): z.ZodType => z.array(z.unknown()).max(0, lacking(advice));

const patches = z.array(
  z
    .string()
    .transform((text, context) => {
      try {
        return parseYaml(text, "line").map(({ value }) => value);
      } catch (error) {
        context.addIssue(messageOf(error).replace("line:", "line "));
        return z.NEVER;
      }
    })
    .refine((documents) => documents.length === 1, "must hold one document: make each an item of its own")
    .transform(([document]) => document)
    .pipe(kubeadmPatch),
);
const kubeadm = {
  kubeadmConfigPatches: patches,
  kubeadmConfigPatchesJSON6902: none("write it as one of kubeadmConfigPatches"),
};

const mount = z.strictObject({
  hostPath: z.string().min(1, "must not be empty"),
  containerPath: z.string().startsWith("/", "must begin with /"),
  readOnly: z.boolean().optional(),
  selinuxRelabel: z.boolean().optional(),
  propagation: only(["None", ""], "mounts are private").optional(),
});

const portMapping = z.strictObject({
  containerPort: port(1),
  hostPort: port(-1).optional(),
  listenAddress: z.union([z.ipv4(), z.ipv6(), z.literal("")], "is not an IP address").optional(),
  protocol: only(["TCP", "tcp", ""], "ports go through HAProxy, which carries only TCP").optional(),
});

const node = z
  .strictObject({
    role: z.enum(["control-plane", "worker"], "must be control-plane or worker"),
    image: z.string(),
    labels: z.record(
      z.string().refine(isQualifiedName),
      z
        .union([z.string(), z.number(), z.boolean()])
        .transform(String)
        .refine(isLabelValue, "is not a label's value"),
    ),
    extraMounts: z.array(mount),
    extraPortMappings: z.array(portMapping),
    ...kubeadm,
  })
  .partial();

const networking = z
  .strictObject({
    ipFamily: z.enum(["ipv4", "ipv6", "dual"], "must be ipv4, ipv6 or dual"),
    apiServerAddress: only(["127.0.0.1", ""], "the API is published on 127.0.0.1, so leave it out"),
    apiServerPort: only([0, -1], "leave it out, or add --port HOST:6443 for a second way to the API"),
    podSubnet: z.string(),
    serviceSubnet: z.string(),
    disableDefaultCNI: z.boolean(),
    kubeProxyMode: z.enum(
      ["iptables", "ipvs", "nftables", "none"],
      "must be iptables, ipvs, nftables or none",
    ),
    dnsSearch: z.never(lacking("nodes have the engine's search domains")),
  })
  .partial();

export const kindConfig = z
  .strictObject({
    name: z.string(),
    nodes: z.array(node),
    networking,
    featureGates: z.record(z.string().regex(/^\w+$/), z.boolean()),
    runtimeConfig: z.record(z.string(), z.union([z.string(), z.boolean()])),
    ...kubeadm,
    containerdConfigPatches: z.array(z.string()),
    containerdConfigPatchesJSON6902: none("write it as one of containerdConfigPatches"),
  })
  .partial()
  .extend({
    kind: z.literal("Cluster", "must be Cluster"),
    apiVersion: z.literal("kind.x-k8s.io/v1alpha4", "must be kind.x-k8s.io/v1alpha4"),
  });

export type KindConfig = z.output<typeof kindConfig>;
export type KindNode = z.output<typeof node>;
