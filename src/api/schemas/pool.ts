import { z } from "zod";
import { conditions, deprecated, initialization } from "./common.js";
import { addresses, offer } from "./machine.js";

const count = z.int().meta({ format: "int32" });

export const shared = z.object({
  providerID: z.string().describe("Set by the provider. It names the pool.").optional(),
  providerIDList: z.array(z.string()).describe("Set by the provider: those of the members.").optional(),
  replicas: count
    .min(0)
    .describe("The size, while the MachinePool has the annotation cluster.x-k8s.io/replicas-managed-by.")
    .optional(),
});

const instance = z.object({
  instanceName: z.string().optional(),
  providerID: z.string().optional(),
  version: z.string().optional(),
  ready: z.boolean().optional(),
  bootstrapped: z.boolean().optional(),
  addresses: addresses.optional(),
});

export const status = z.object({
  conditions: conditions.optional(),
  ready: z.boolean().describe("True once the pool has had all of its members.").optional(),
  initialization: initialization("The same as `ready`.").optional(),
  replicas: count.describe("Its members, those that are being deleted included.").optional(),
  instances: z.array(instance).optional(),
  infrastructureMachineKind: z.string().describe("The kind of its members.").optional(),
  observedGeneration: z.int().meta({ format: "int64" }).optional(),
  ...offer.shape,
  deprecated: deprecated.optional(),
});
