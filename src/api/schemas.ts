import { z } from "zod";

/** Our kinds at v1beta2: the one source of their types and of the CRDs. Only the generator loads it. */

const text = (longest: number): z.ZodString => z.string().min(1).max(longest);
const strings = z.record(z.string(), z.string());
const time = z.string().meta({ format: "date-time" });
const keyedBy = (key: string): object => ({
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": [key],
});

const conditions = z
  .array(
    z.object({
      type: z.string().max(316),
      status: z.enum(["True", "False", "Unknown"]),
      reason: text(1024),
      message: z.string().max(32768),
      lastTransitionTime: time,
      observedGeneration: z.int().min(0).meta({ format: "int64" }).optional(),
    }),
  )
  .max(32)
  .meta({ ...keyedBy("type"), description: "Each step's state. A false condition says what it waits for." });

const deprecated = z
  .object({
    v1beta1: z
      .object({
        conditions: z
          .array(
            z.object({
              type: text(256),
              status: z.string(),
              severity: z.string().max(32).optional(),
              reason: text(256).optional(),
              message: text(10240).optional(),
              lastTransitionTime: time,
            }),
          )
          .optional(),
      })
      .optional(),
  })
  .describe("Accepted so that objects of upstream's provider stay valid. capd does not write it.");

const initialization = (meaning: string): z.ZodObject<{ provisioned: z.ZodOptional<z.ZodBoolean> }> =>
  z.object({ provisioned: z.boolean().describe(meaning).optional() }).meta({ minProperties: 1 });

const failureDomains = z
  .array(
    z.object({
      name: text(256),
      controlPlane: z.boolean().describe("Whether control-plane machines may be placed in it.").optional(),
      attributes: strings.optional(),
    }),
  )
  .min(1)
  .max(100)
  .meta({ ...keyedBy("name"), description: "Names to spread machines over, sorted by name." });

export const clusterSpec = z.object({
  controlPlaneEndpoint: z
    .object({
      host: text(512).describe("Filled once with the load balancer's address, if empty.").optional(),
      port: z.int().min(1).max(65535).meta({ format: "int32", description: "6443 by default." }).optional(),
    })
    .meta({ minProperties: 1, description: "Where the cluster's API is reached from its own network." })
    .optional(),
  failureDomains: failureDomains.optional(),
  loadBalancer: z
    .object({
      imageRepository: z
        .string()
        .describe("The image is REPOSITORY/haproxy:TAG. Default: kindest.")
        .optional(),
      imageTag: z.string().describe("Default: v20230606-42a2262b.").optional(),
      customHAProxyConfigTemplateRef: z
        .object({ name: z.string().default("").optional() })
        .meta({ "x-kubernetes-map-type": "atomic", description: "Not supported: the cluster reports it." })
        .optional(),
    })
    .describe("The HAProxy container in front of the control plane.")
    .optional(),
});

export const clusterStatus = z.object({
  conditions: conditions.optional(),
  initialization: initialization("True once the load balancer has an address.").optional(),
  failureDomains: failureDomains.optional(),
  deprecated: deprecated.optional(),
});

export const machineSpec = z.object({
  providerID: text(512).describe("Set by the provider: docker:////CONTAINER.").optional(),
  customImage: z.string().describe("The node image. Default: kindest/node:VERSION.").optional(),
  preLoadImages: z
    .array(z.string())
    .describe("Images to import into the node before it bootstraps.")
    .optional(),
  extraMounts: z
    .array(
      z.object({
        hostPath: z.string().describe("An absolute path on the engine's host.").optional(),
        containerPath: z.string().describe("An absolute path in the node.").optional(),
        readOnly: z.boolean().optional(),
      }),
    )
    .describe("Paths of the engine's host to mount into the node.")
    .optional(),
  bootstrapTimeout: z
    .string()
    .describe("For all bootstrap commands together, such as 90s. Default: 5m.")
    .optional(),
});

export const machineStatus = z.object({
  conditions: conditions.optional(),
  initialization: initialization(
    "True once the node has booted. It says nothing of its bootstrap.",
  ).optional(),
  addresses: z
    .array(
      z.object({
        type: z.enum(["Hostname", "ExternalIP", "InternalIP", "ExternalDNS", "InternalDNS"]),
        address: text(256),
      }),
    )
    .optional(),
  failureDomain: text(256).describe("That of the Machine.").optional(),
  loadBalancerConfigured: z.boolean().describe("Unused.").optional(),
  deprecated: deprecated.optional(),
});

export const machineTemplateStatus = z.object({
  capacity: z
    .record(z.string(), z.union([z.int(), z.string()]).meta({ "x-kubernetes-int-or-string": true }))
    .describe("What a new Node will offer, for an autoscaler that scales from zero.")
    .optional(),
  nodeInfo: z
    .object({ architecture: z.string().optional(), operatingSystem: z.string().optional() })
    .describe("The platform of a new Node.")
    .optional(),
});

export function templateOf(spec: z.ZodType): z.ZodType {
  const metadata = z.object({ labels: strings.optional(), annotations: strings.optional() });
  return z.object({ template: z.object({ metadata: metadata.meta({ minProperties: 1 }).optional(), spec }) });
}
