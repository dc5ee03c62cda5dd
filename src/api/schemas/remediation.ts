import { z } from "zod";
import { conditions, time } from "./common.js";

const count = z.int().meta({ format: "int32" });

export const spec = z.object({
  retryLimit: count
    .min(1)
    .describe("How many reboots to try before the Machine is replaced. Default: 3.")
    .optional(),
  timeoutSeconds: count
    .min(1)
    .describe("How long the Machine has to turn healthy after each reboot. Default: 120.")
    .optional(),
});

export const status = z.object({
  conditions: conditions.optional(),
  reboots: count.describe("Those that have ended.").optional(),
  lastRebootTime: time.describe("When the latest ended.").optional(),
  rebootingFrom: z.string().describe("While a reboot is under way: the boot that it is to end.").optional(),
});
