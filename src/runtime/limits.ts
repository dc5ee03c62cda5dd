import { CapdError } from "../base/errors.js";
import type { ContainerSpec } from "./types.js";

const PERIOD_MICROSECONDS = 100_000;
/** The kernel takes no less, so a smaller share is raised to it, as the kubelet does. */
const LEAST_QUOTA_MICROSECONDS = 1000;
/** Docker takes no less. */
const LEAST_MEMORY_BYTES = 6 * 2 ** 20;

/** In the OCI runtime's terms. `swap` counts the memory too, so one that equals `limit` allows none. */
export interface CgroupLimits {
  cpu?: { quota: number; period: number };
  memory?: { limit: number; swap: number };
}

/** Throws `InvalidInput` for limits that no engine would take, or would take for none. */
export function cgroupLimits({ name, limits = {} }: Pick<ContainerSpec, "name" | "limits">): CgroupLimits {
  const { cpus, memoryBytes } = limits;
  const refuse = (what: string, remedy: string): CapdError =>
    new CapdError("InvalidInput", `the container ${name} cannot be limited to ${what}`, {
      remedy,
      retryable: false,
    });
  const result: CgroupLimits = {};
  if (cpus !== undefined) {
    const quota = Math.max(LEAST_QUOTA_MICROSECONDS, Math.round(cpus * PERIOD_MICROSECONDS));
    if (cpus <= 0 || !Number.isSafeInteger(quota))
      throw refuse(`${cpus} CPUs`, "Give a number above 0, or none for no limit.");
    result.cpu = { quota, period: PERIOD_MICROSECONDS };
  }
  if (memoryBytes !== undefined) {
    if (memoryBytes < LEAST_MEMORY_BYTES || !Number.isSafeInteger(memoryBytes))
      throw refuse(
        `${memoryBytes} bytes of memory`,
        "Give whole bytes, 6 MiB or more, or none for no limit.",
      );
    result.memory = { limit: memoryBytes, swap: memoryBytes };
  }
  return result;
}
