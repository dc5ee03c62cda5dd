import { z } from "zod";
import { conditions, deprecated, hostSide, initialization, port, text } from "./common.js";

const quantity = z.union([z.int(), z.string()]).meta({ "x-kubernetes-int-or-string": true });

const fault = z.object({
  percent: z
    .int()
    .min(0)
    .max(100)
    .meta({ format: "int32" })
    .describe("The chance that it strikes a machine. Default: 100.")
    .optional(),
});
const delayed = fault.extend({ delay: text(64).describe("Such as 90s.") });

const faults = z.object({
  seed: text(256)
    .describe("The same seed gives a group's first, second and further machines the same faults.")
    .optional(),
  slowProvisioning: delayed.describe("The machine is made this long after it was asked for.").optional(),
  outOfCapacity: fault
    .extend({
      above: z.int().min(0).meta({ format: "int32" }).describe("How many machines there is room for."),
    })
    .describe("Further machines of the group get no providerID until there is room.")
    .optional(),
  failedBootstrap: fault.describe("The bootstrap fails.").optional(),
  neverJoins: fault.describe("The machine gets a providerID, and never becomes a Node.").optional(),
  slowDeletion: delayed.describe("The machine goes this long after it was deleted.").optional(),
  lateGPU: delayed
    .describe("Extended resources are advertised this long after the Node is Ready.")
    .optional(),
  lateDevices: delayed.describe("Its devices are published this long after the Node is Ready.").optional(),
  vanishingDevices: delayed.describe("Its devices go this long after the Node is Ready.").optional(),
});

const devices = z.object({
  driver: text(63).describe("Such as gpu.example.com. Their DeviceClass has this name too."),
  count: z.int().min(1).max(128).meta({ format: "int32" }).describe("For each Node."),
  attributes: z
    .record(z.string(), quantity)
    .describe("Of each device: whole numbers and texts, of which true and false are booleans.")
    .optional(),
});

/** What a machine and a pool both say of a node. */
export const nodeSettings = z.object({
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
  ports: z
    .array(
      z.object({
        containerPort: port,
        ...hostSide,
        protocol: z.enum(["TCP", "UDP"]).describe("Default: TCP.").optional(),
      }),
    )
    .max(100)
    .describe("Ports of the node to publish on the engine's host.")
    .optional(),
  resources: z
    .record(z.string(), quantity)
    .describe("The node's size: cpu, memory, and extended resources such as nvidia.com/gpu.")
    .optional(),
  devices: devices.describe("Devices with nothing behind them, for dynamic resource allocation.").optional(),
  interruptible: z
    .boolean()
    .describe("A spot machine, which `capd fault interrupt` can take away.")
    .optional(),
  simulated: z.boolean().describe("A worker that is a Node with no container.").optional(),
  simulatedTaint: z
    .boolean()
    .describe("Whether a simulated Node has the taint that keeps real work off it. Default: true.")
    .optional(),
  faults: faults.describe("Deliberate delays and failures.").optional(),
});

/** What a DockerMachine has in `spec`, and a DevMachine in `spec.backend.docker`. */
export const settings = nodeSettings.extend({
  bootstrapTimeout: z
    .string()
    .describe("For all bootstrap commands together, such as 90s. Default: 5m.")
    .optional(),
});

export const shared = z.object({
  providerID: text(512).describe("Set by the provider: docker:////CONTAINER.").optional(),
});

const part = z
  .object({
    provisioning: z.object({ startupDuration: z.string(), startupJitter: z.string().optional() }).optional(),
  })
  .optional();

export const inMemory = z.object({ vm: part, node: part, apiServer: part, etcd: part });

export const addresses = z.array(
  z.object({
    type: z.enum(["Hostname", "ExternalIP", "InternalIP", "ExternalDNS", "InternalDNS"]),
    address: text(256),
  }),
);

export const status = z.object({
  conditions: conditions.optional(),
  initialization: initialization(
    "True once the node has booted. It says nothing of its bootstrap.",
  ).optional(),
  addresses: addresses.optional(),
  failureDomain: text(256).describe("That of the Machine, or the one that its pool chose.").optional(),
  interruptible: z.boolean().describe("From it, Cluster API labels the Node as interruptible.").optional(),
  loadBalancerConfigured: z.boolean().describe("Unused.").optional(),
  deprecated: deprecated.optional(),
});

export const offer = z.object({
  capacity: z
    .record(z.string(), quantity)
    .describe("What a new Node will offer, for an autoscaler that scales from zero.")
    .optional(),
  nodeInfo: z
    .object({ architecture: z.string().optional(), operatingSystem: z.string().optional() })
    .describe("The platform of a new Node.")
    .optional(),
});
