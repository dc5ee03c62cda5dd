import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { fromBase64 } from "../../base/text.js";
import { PortInUse } from "../port-in-use.js";
import type { Engine } from "./engine.js";
import type { Sandbox } from "./messages.js";
import { addressesOf, runs, type Pod } from "./pods.js";
import { relayProgram, type RelayStatus, type Route } from "./relay-program.js";
import { isRelayed } from "./requests.js";

// A relay is a sandbox on the host's network that listens on those of a container's ports that the engine cannot map.
// Like a mapping, it stays while the container is stopped.

/** The label of a relay. Its value is the container's id. */
const RELAY = "capd.cluster.x-k8s.io/relay";
const STATUS_FILE = "/capd.relay";
const START_MS = 30_000;

/** By the ids of their containers. */
export async function listRelays({ client }: Engine, ctx: Context): Promise<Map<string, Sandbox>> {
  const { items } = await client.call("ListPodSandbox", {}, ctx);
  return new Map(
    items.flatMap((sandbox) => (sandbox.labels[RELAY] ? [[sandbox.labels[RELAY], sandbox]] : [])),
  );
}

export async function removeRelay(engine: Engine, id: string, ctx: Context): Promise<void> {
  const relay = (await listRelays(engine, ctx)).get(id);
  if (relay) await engine.removeSandbox(relay.id, ctx);
}

/** Resolves once the pod's relay listens, if it needs one. Rejects with `PortInUse`. */
export async function ensureRelay(engine: Engine, pod: Pod, ctx: Context): Promise<void> {
  const { id, name, ports = [] } = pod.record;
  const host = await engine.host(ctx);
  const relayed = ports.filter((port) => isRelayed(host, port));
  if (relayed.length === 0) return;
  const former = (await listRelays(engine, ctx)).get(id);
  if (former) {
    const { containers } = await engine.client.call("ListContainers", {}, ctx);
    if (containers.some((each) => each.podSandboxId === former.id && runs(each))) return;
    await engine.removeSandbox(former.id, ctx);
  }

  const { ipv4, ipv6 } = await addressesOf(engine.client, pod, ctx);
  const routes = relayed.map((port): Route => {
    const address = port.hostIP.includes(":") ? (ipv6 ?? ipv4) : (ipv4 ?? ipv6);
    if (address) return { ...port, address };
    throw new CapdError("EngineError", `cannot publish the ports of ${name}, which has no address`, {
      remedy: "Check the engine's CNI network.",
    });
  });
  const command = ["node", "-e", `(${relayProgram.toString()})(${JSON.stringify(routes)}, "${STATUS_FILE}")`];
  const relay = await engine.runOnHost(`capd-relay-${id}`, { [RELAY]: id }, { command, mounts: [] }, ctx);
  try {
    const [status] = await relay.helper.run([{ do: "read", path: STATUS_FILE, waitMs: START_MS }], ctx);
    if (!status) throw new CapdError("Timeout", `the relay for the ports of ${name} does not start`);
    const { failure } = JSON.parse(fromBase64(status)) as RelayStatus;
    if (failure?.code === "EADDRINUSE")
      throw new PortInUse(`port ${failure.hostPort} is already allocated`, failure.hostPort);
    if (failure)
      throw new CapdError("EngineError", `cannot publish a port of ${name}: ${failure.message}`, {
        remedy: "Choose an address that the engine's host has.",
      });
  } catch (error) {
    await engine.removeSandbox(relay.id, uninterruptible(ctx));
    throw error;
  }
}
