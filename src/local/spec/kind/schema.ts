import { z } from "zod";
import { labelFault } from "../kubeadm/labels.js";
import { labelValue } from "../kubeadm/schema.js";

/** kind's configuration, v1alpha4. What capd has no counterpart for is refused here, with the way round. */

const port = (least: number): z.ZodInt => z.int().min(least, "is not a port").max(65_535, "is not a port");
const lacking = (advice: string): string => `has no counterpart in capd: ${advice}`;
const only = (values: readonly (string | number)[], advice: string): z.ZodType =>
  z.literal(values, lacking(advice));

/** To kind, empty text is the default. */
const oneOf = <const T extends string>(values: readonly T[]): z.ZodType<T | undefined> =>
  z
    .literal<readonly string[]>(
      [...values, ""],
      `must be ${values.slice(0, -1).join(", ")} or ${values.at(-1)}`,
    )
    .transform((given) => values.find((value) => value === given));

const labels = z.record(z.string(), labelValue).superRefine((given, context) => {
  for (const [key, value] of Object.entries(given)) {
    const message = labelFault(key, value);
    if (message) context.addIssue({ code: "custom", path: [key], message });
  }
});

const jsonPatch = z.strictObject({
  group: z.string().optional(),
  version: z.string().optional(),
  kind: z.string(),
  patch: z.string(),
});

const address = z.union([z.ipv4(), z.ipv6(), z.literal("")], "is not an IP address");

const kubeadm = {
  kubeadmConfigPatches: z.array(z.string()),
  kubeadmConfigPatchesJSON6902: z.array(jsonPatch),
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
  listenAddress: address.optional(),
  protocol: z
    .string()
    .regex(/^(tcp|udp)?$/i, lacking("only TCP and UDP can be published"))
    .optional(),
});

const node = z
  .strictObject({
    role: oneOf(["control-plane", "worker"]),
    image: z.string(),
    labels,
    extraMounts: z.array(mount),
    extraPortMappings: z.array(portMapping),
    ...kubeadm,
  })
  .partial();

const networking = z
  .strictObject({
    ipFamily: oneOf(["ipv4", "ipv6", "dual"]),
    apiServerAddress: address,
    apiServerPort: port(-1),
    podSubnet: z.string(),
    serviceSubnet: z.string(),
    disableDefaultCNI: z.boolean(),
    kubeProxyMode: oneOf(["iptables", "ipvs", "nftables", "none"]),
    dnsSearch: z.never(lacking("nodes have the engine's search domains")),
  })
  .partial();

export const kindConfig = z
  .strictObject({
    name: z.string(),
    nodes: z.array(node),
    networking,
    featureGates: z.record(z.string().regex(/^\w+$/), z.boolean().nullable().transform(Boolean)),
    runtimeConfig: z.record(
      z.string(),
      z
        .string()
        .nullable()
        .transform((value) => value ?? "true"),
    ),
    ...kubeadm,
    containerdConfigPatches: z.array(z.string()),
    containerdConfigPatchesJSON6902: z.array(z.string()),
  })
  .partial()
  .extend({
    kind: z.literal("Cluster", "must be Cluster"),
    apiVersion: z.literal("kind.x-k8s.io/v1alpha4", "must be kind.x-k8s.io/v1alpha4"),
  });

export type KindConfig = z.output<typeof kindConfig>;
export type KindNode = z.output<typeof node>;
