import { registryPortOf, type Cluster } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { launch } from "../../../network/launch.js";
import { withPlaneLock } from "../../host/state.js";
import type { Plane } from "../../plane/connect.js";
import { REGISTRY_PART } from "../../plane/parts.js";
import { addressOf } from "../../plane/servers.js";
import { clusterVariable } from "../../spec/topology.js";
import type { Mirror } from "../../spec/types.js";
import { REGISTRY_IMAGE } from "../../spec/defaults.js";

/**
 * A registry that the host knows as `localhost:PORT`, and the nodes too, by way of a mirror. It is a part of the plane:
 * clusters that ask for one port share it, and its images outlast them.
 */

const INNER_PORT = 5000;

/** `address` is the one that nodes already rely on. `undo` removes it, if this call made it. */
export function ensureRegistry(
  { session, parts }: Plane,
  { port, address }: { port: number; address?: string },
  ctx: Context,
): Promise<{ mirror: Mirror; undo(ctx: Context): Promise<void> }> {
  const { runtime } = parts;
  const part = parts.specOf(`${REGISTRY_PART}${port}`, "1");
  const work = async (ctx: Context): ReturnType<typeof ensureRegistry> => {
    const found = await runtime.find(part.name, ctx);
    const kept = found?.state === "created" ? undefined : found;
    const make = async (): ReturnType<typeof launch> => {
      await runtime.ensureImage(REGISTRY_IMAGE, ctx);
      await runtime.remove(part.name, ctx);
      const spec = {
        ...part,
        image: REGISTRY_IMAGE,
        mounts: [{ type: "volume", target: "/var/lib/registry" } as const],
      };
      return launch(
        runtime,
        { spec, address, publish: [{ containerPort: INNER_PORT, hostPort: port }] },
        ctx,
      );
    };
    if (kept?.state === "exited") await runtime.start(part.name, ctx);
    const endpoint = `http://${addressOf(kept ?? (await make()))}:${INNER_PORT}`;
    const undo = async (whole: Context): Promise<void> =>
      kept ? undefined : runtime.remove(part.name, whole);
    return { mirror: { registry: `localhost:${port}`, endpoints: [endpoint] }, undo };
  };
  return withPlaneLock(session, work, ctx).catch((error: unknown) => {
    if (!hasCode(error, "PortInUse")) throw error;
    throw new CapdError("PortInUse", `cannot start the registry: the host port ${port} is in use`, {
      remedy: "Stop what holds it. A new cluster can have another, with --registry-port.",
    });
  });
}

/** Starts a cluster's registry if it has one, or makes it again. */
export async function resumeRegistry(plane: Plane, cluster: Cluster, ctx: Context): Promise<void> {
  const port = registryPortOf(cluster);
  const mirror = clusterVariable(cluster).registryMirrors?.find(
    ({ registry }) => registry === `localhost:${port}`,
  );
  const endpoint = mirror?.endpoints[0];
  if (port && endpoint) await ensureRegistry(plane, { port, address: new URL(endpoint).hostname }, ctx);
}
