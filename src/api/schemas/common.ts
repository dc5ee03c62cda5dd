import { z } from "zod";

/** This folder is the one source of our kinds' types and of the CRDs. Only the generator loads it. */

export const text = (longest: number): z.ZodString => z.string().min(1).max(longest);
export const strings = z.record(z.string(), z.string());
export const time = z.string().meta({ format: "date-time" });
export const keyedBy = (key: string): object => ({
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": [key],
});

export const conditions = z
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

export const oldConditions = z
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
  .describe("The main conditions again, in the form of v1beta1.");

export const deprecated = z.object({
  v1beta1: z.object({ conditions: oldConditions.optional() }).optional(),
});

export const port = z.int().min(1).max(65535).meta({ format: "int32" });

export const hostSide = {
  hostPort: port.describe("On the engine's host. Default: a free one, which then stays.").optional(),
  hostIP: text(45).describe("The address to bind on the engine's host. Default: 127.0.0.1.").optional(),
};

export const initialization = (meaning: string): z.ZodObject<{ provisioned: z.ZodOptional<z.ZodBoolean> }> =>
  z.object({ provisioned: z.boolean().describe(meaning).optional() }).meta({ minProperties: 1 });

export function templateOf(spec: z.ZodType, { emptyMetadata = false } = {}): z.ZodType {
  const metadata = z.object({ labels: strings.optional(), annotations: strings.optional() });
  const checked = emptyMetadata ? metadata : metadata.meta({ minProperties: 1 });
  return z.object({ template: z.object({ metadata: checked.optional(), spec }) });
}
