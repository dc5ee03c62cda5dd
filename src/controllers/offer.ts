import type { Offer } from "../api/kinds.js";
import type { Context } from "../base/context.js";
import { ignoring } from "../base/errors.js";
import { Environment } from "./environment.js";

/**
 * Tells an autoscaler what a new Node will offer. Nodes have no limits, so that is all of the engine's host.
 * While the engine does not answer, what is stored stands.
 */
export async function offerOf(env: Environment, stored: Offer | undefined, ctx: Context): Promise<Offer> {
  const engine = env.inventory.error
    ? undefined
    : await env.engineInfo(ctx).catch(ignoring("EngineUnavailable"));
  if (!engine) return {};
  return {
    // Strings, since the autoscaler drops the whole map over one number.
    capacity: {
      ...stored?.capacity,
      cpu: String(engine.cpus),
      memory: `${Math.floor(engine.memoryBytes / 1024)}Ki`,
    },
    nodeInfo: { architecture: engine.architecture, operatingSystem: "linux" },
  };
}
