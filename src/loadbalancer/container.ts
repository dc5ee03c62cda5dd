import type { KeyPair } from "../base/certificates.js";
import { onAbort, scope, type Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import { clusterLabels, type ClusterIdentity } from "../base/labels.js";
import { lines } from "../base/streams.js";
import { digest } from "../base/text.js";
import { launch, type Placement } from "../network/launch.js";
import type { PortRequest } from "../network/ports.js";
import { loadBalancerName } from "../runtime/names.js";
import { logTail, runTask } from "../runtime/run.js";
import type { Container, ContainerRuntime, ContainerSpec, FileEntry } from "../runtime/types.js";
import { BACKUP_CERTIFICATE_PATH } from "./backup.js";
import { OPEN_FILES, renderConfig, type Balancing } from "./config.js";
import { CONFIG_DIRECTORY, httpFiles } from "./http.js";

export const CONFIG_PATH = `${CONFIG_DIRECTORY}/haproxy.cfg`;
/** The digest of the configuration in service. It outlives a manager that stops between write and reload. */
const LOADED_PATH = `${CONFIG_DIRECTORY}/capd.loaded`;
const CANDIDATE_PATH = `${CONFIG_DIRECTORY}/capd.candidate`;
const RELOAD_TIMEOUT_MS = 5000;
const WRITE_ATTEMPTS = 3;

export function loadBalancerImage(choice: { imageRepository?: string; imageTag?: string } = {}): string {
  return `${choice.imageRepository || "kindest"}/haproxy:${choice.imageTag || "v20230606-42a2262b"}`;
}

export interface LoadBalancerRequest {
  cluster: ClusterIdentity;
  image: string;
  network: string;
  balancing: Balancing;
  /** The endpoint's address, when a load balancer that was removed is made again. */
  address?: string;
  /** By default the API's port alone. */
  publish?: readonly PortRequest[];
  /** A user's template is to follow, whose cap on connections we do not know. */
  custom?: boolean;
}

const configFile = (config: string): FileEntry => ({ path: CONFIG_PATH, content: config, mode: 0o644 });
const loadedFile = (config: string): FileEntry => ({
  path: LOADED_PATH,
  content: digest(config),
  mode: 0o644,
});

/** A container that starts with this configuration. */
export function haproxyPlacement(
  runtime: ContainerRuntime,
  spec: ContainerSpec,
  balancing: Balancing,
  custom = false,
): Pick<Placement, "spec" | "files"> {
  const config = renderConfig(balancing);
  const openFiles = custom || !runtime.capabilities.fileLimits ? undefined : OPEN_FILES;
  return {
    spec: { ...spec, command: ["haproxy", "-W", "-db", "-f", CONFIG_PATH], openFiles },
    files: () => [...httpFiles(balancing.http ?? []), configFile(config), loadedFile(config)],
  };
}

/** The one in front of a cluster's API. */
export function launchLoadBalancer(
  runtime: ContainerRuntime,
  { cluster, image, network, balancing, address, publish, custom }: LoadBalancerRequest,
  ctx: Context,
): Promise<Container> {
  const labels = clusterLabels(cluster, "external-load-balancer");
  const spec = { name: loadBalancerName(cluster), image, network, labels, restart: true };
  const placement = haproxyPlacement(runtime, spec, balancing, custom);
  return launch(runtime, { ...placement, publish: publish ?? [balancing.port ?? []].flat(), address }, ctx);
}

/**
 * Puts this configuration in service. If it already is, nothing is written and nothing reloads. If HAProxy
 * does not take it, the one before stays, also for the container's next start.
 */
export async function configureLoadBalancer(
  runtime: ContainerRuntime,
  name: string,
  balancing: Balancing,
  ctx: Context,
): Promise<void> {
  const config = renderConfig(balancing);
  const read = async (path: string): Promise<string> =>
    (await runtime.getFile(name, path, ctx))?.toString() ?? "";
  const write = async (file: FileEntry, ...first: FileEntry[]): Promise<void> => {
    for (let writes = 0; writes < WRITE_ATTEMPTS; writes++) {
      await runtime.putFiles(name, [...first, file], ctx);
      if ((await read(file.path)) === file.content) return;
    }
    throw new CapdError("EngineError", `${file.path} in ${name} does not keep what we write`);
  };
  const before = await read(CONFIG_PATH);
  if (before === config && (await read(LOADED_PATH)) === digest(config)) return;
  if (balancing.custom) {
    await write({ ...configFile(config), path: CANDIDATE_PATH });
    await checkCandidate(runtime, name, balancing.custom.source, ctx);
  }
  await write(configFile(config), { ...loadedFile(config), content: "" }, ...httpFiles(balancing.http ?? []));
  try {
    await reload(runtime, name, ctx);
  } catch (error) {
    await write(configFile(before));
    throw error;
  }
  await runtime.putFiles(name, [loadedFile(config)], ctx);
}

/** Gives the backup server its certificate, and puts it in service. */
export async function enableBackup(
  runtime: ContainerRuntime,
  name: string,
  { cert, key }: KeyPair,
  balancing: Balancing,
  ctx: Context,
): Promise<void> {
  await runtime.putFiles(name, [{ path: BACKUP_CERTIFICATE_PATH, content: cert + key, mode: 0o600 }], ctx);
  await configureLoadBalancer(runtime, name, { ...balancing, backup: true }, ctx);
}

async function checkCandidate(
  runtime: ContainerRuntime,
  name: string,
  source: string,
  ctx: Context,
): Promise<void> {
  const task = { purpose: `use the template of ${source}`, argv: ["haproxy", "-c", "-f", CANDIDATE_PATH] };
  await runTask(runtime, name, task, ctx).catch((error: unknown) => {
    if (!hasCode(error, "CommandFailed")) throw error;
    throw new CapdError("InvalidInput", error.message, {
      remedy: "Correct the template. Until then the last good configuration stays in service.",
      retryable: false,
    });
  });
}

/** HAProxy drops a signal that comes while it starts or reloads, so only its log can confirm one. */
async function reload(runtime: ContainerRuntime, name: string, ctx: Context): Promise<void> {
  const unconfirmed = new CapdError("Timeout", "no new worker");
  using reading = scope(ctx);
  try {
    const log = await runtime.logs(name, { from: "now", follow: true }, reading);
    // Not the engine's own kill call: after that, Docker no longer restarts the container with the engine.
    await runTask(runtime, name, { purpose: "reload HAProxy", argv: ["kill", "-s", "USR2", "1"] }, ctx);
    // The time starts with the signal: a busy engine takes longer than this to send it.
    onAbort(
      reading.signal,
      ctx.clock.after(RELOAD_TIMEOUT_MS, () => reading.abort(unconfirmed)),
    );
    for await (const line of lines(log)) if (/New worker .*forked/.test(line)) return;
  } catch (error) {
    if (error !== unconfirmed) throw error;
  }
  throw new CapdError(
    "CommandFailed",
    `HAProxy did not take its new configuration:\n${await logTail(runtime, name, ctx)}`,
  );
}
