import type { NodeSettings } from "../api/kinds.js";
import { capacityOf, excessOf, SIMULATED_SIZE, sizeOf } from "../api/size.js";
import type { Context } from "../base/context.js";
import { ignoring } from "../base/errors.js";
import type { Environment } from "./environment.js";

/** Simulated Nodes need no engine, so they have the architecture that we run on. */
export const SIMULATED_ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;

/**
 * Tells an autoscaler what a new Node will offer: its size, or else all of the engine's host. A size that the host cannot
 * hold gives no Node, and so no offer. While the engine does not answer, what is stored stands. `others` go into the
 * capacity beside ours.
 */
export async function capacityStatus(
  env: Environment,
  settings: NodeSettings,
  others: Record<string, unknown> | undefined,
  ctx: Context,
): Promise<Record<string, unknown>> {
  const host = settings.simulated
    ? { ...SIMULATED_SIZE, architecture: SIMULATED_ARCHITECTURE }
    : !env.inventory.error && (await env.engineInfo(ctx).catch(ignoring("EngineUnavailable")));
  if (!host) return {};
  const size = sizeOf(settings);
  return {
    // Strings, since the autoscaler drops the whole map over one number.
    capacity: !settings.simulated && excessOf(size, host) ? null : { ...others, ...capacityOf(size, host) },
    nodeInfo: { architecture: host.architecture, operatingSystem: "linux" },
  };
}
