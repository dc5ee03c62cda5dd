import type { Context } from "../../base/context.js";
import { recordIn, type PodRecord } from "../pods.js";
import type { Addresses, Container } from "../types.js";
import type { CriClient } from "./client.js";
import type { Process, Sandbox } from "./messages.js";

/** One of our containers: a sandbox, with a helper and a process for each boot. */
export interface Pod {
  record: PodRecord;
  sandbox: Sandbox;
  /** The newest first. */
  processes: Process[];
  /** Sandboxes that it had before a restart of the host, whose removal was cut off. */
  former: Sandbox[];
}

export const MAIN = "main";

export function isReady({ sandbox }: Pod): boolean {
  return sandbox.state === "SANDBOX_READY";
}

/** The process of its latest boot. */
export function bootOf({ processes }: Pod): Process | undefined {
  return processes.find(({ metadata, state }) => metadata.name === MAIN && state !== "CONTAINER_CREATED");
}

export function runs(process: Process | undefined): process is Process {
  return process?.state === "CONTAINER_RUNNING";
}

export async function listPods(client: CriClient, ctx: Context): Promise<Pod[]> {
  // In this order, so that no sandbox is seen without processes that it already had.
  const { items } = await client.call("ListPodSandbox", {}, ctx);
  const { containers } = await client.call("ListContainers", {}, ctx);
  const pods = new Map<string, Pod>();
  for (const sandbox of items.toSorted(newestFirst)) {
    const record = recordIn(sandbox.annotations, `the sandbox ${sandbox.metadata.name}`);
    if (!record) continue;
    const processes = containers
      .filter(({ podSandboxId }) => podSandboxId === sandbox.id)
      .toSorted(newestFirst);
    const newer = pods.get(record.name);
    if (newer) newer.former.push(sandbox);
    else pods.set(record.name, { record, sandbox, processes, former: [] });
  }
  return [...pods.values()];
}

function newestFirst(a: Sandbox | Process, b: Sandbox | Process): number {
  return b.metadata.attempt - a.metadata.attempt;
}

export async function addressesOf(client: CriClient, pod: Pod, ctx: Context): Promise<Addresses> {
  if (!isReady(pod)) return {};
  const { network } = (await client.call("PodSandboxStatus", { podSandboxId: pod.sandbox.id }, ctx)).status;
  const all = network ? [network, ...network.additionalIps].map(({ ip }) => ip) : [];
  const [ipv4, ipv6] = [".", ":"].map((mark) => all.find((ip) => ip.includes(mark)));
  return { ...(ipv4 && { ipv4 }), ...(ipv6 && { ipv6 }) };
}

/** Rejects with `NotFound` if it has gone since it was listed. */
export async function describe(client: CriClient, pod: Pod, ctx: Context): Promise<Container> {
  const { record, sandbox } = pod;
  const boot = bootOf(pod);
  const status = boot && (await client.call("ContainerStatus", { containerId: boot.id }, ctx)).status;
  const hasRun = boot !== undefined || sandbox.metadata.attempt > 0;
  const state = status?.state === "CONTAINER_RUNNING" ? "running" : hasRun ? "exited" : "created";
  return {
    id: record.id,
    name: record.name,
    image: record.image,
    labels: sandbox.labels,
    state,
    ...(boot && { startedAt: new Date(boot.createdAt / 1e6).toISOString() }),
    ...(state === "exited" && status && { exitCode: status.exitCode }),
    networks: [record.network],
    addresses: await addressesOf(client, pod, ctx),
    ports: [...(record.ports ?? [])],
  };
}
