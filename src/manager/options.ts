import { InvalidArgumentError, Option, type Command } from "commander";
import { isIP } from "node:net";
import { parseDuration } from "../base/duration.js";
import type { EngineChoice } from "../runtime/discover.js";

export interface Address {
  /** All interfaces if absent. */
  host?: string;
  port: number;
}

/** The flags, under commander's names for them. Durations are in milliseconds. */
export interface ManagerOptions extends EngineChoice {
  kubeconfig?: string;
  namespace?: string;
  watchFilter?: string;
  network: string;
  podNetwork: "builtin" | "none";
  plane?: string;
  publishAddress?: string;
  parallelism: number;
  syncPeriod: number;
  featureGates: Record<string, boolean>;
  leaderElect: boolean;
  leaderElectIdentity?: string;
  leaderElectLeaseDuration: number;
  leaderElectRenewDeadline: number;
  leaderElectRetryPeriod: number;
  webhookPort: number;
  webhookCertDir: string;
  webhookCertName: string;
  webhookKeyName: string;
  /** `false` turns the server off, like the next. */
  healthAddr: Address | false;
  diagnosticsAddress: Address | false;
  insecureDiagnostics: boolean;
  v: number;
}

export function durationArgument(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("Give a duration such as 90s or 5m.");
  return ms;
}

export function countArgument(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

function interval(text: string): number {
  const ms = durationArgument(text);
  if (ms === 0) throw new InvalidArgumentError("Give a duration above zero.");
  return ms;
}

function boolean(text: string): boolean {
  if (!/^(true|false)$/i.test(text)) throw new InvalidArgumentError("Give true or false.");
  return text.toLowerCase() === "true";
}

function address(text: string): Address | false {
  if (text === "0" || text === "") return false;
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535)
    throw new InvalidArgumentError("Give [HOST]:PORT, or 0 for none.");
  return { host: host || undefined, port: Number(port) };
}

function ipAddress(text: string): string {
  if (!isIP(text)) throw new InvalidArgumentError("Give an IP address, such as 0.0.0.0.");
  return text;
}

function gates(text: string, before: Record<string, boolean>): Record<string, boolean> {
  const pairs = text.split(",").flatMap((pair) => (pair.trim() ? [pair.trim().split("=")] : []));
  return { ...before, ...Object.fromEntries(pairs.map(([name = "", value = ""]) => [name, boolean(value)])) };
}

/** Upstream's tuning flags. We have nothing for them to tune, and take them so that a Deployment that sets them starts. */
const WITHOUT_EFFECT = [
  ...["docker", "dev"].flatMap((family) =>
    ["cluster", "machine", "machinetemplate", "machinepool"].map((kind) => `${family}${kind}-concurrency`),
  ),
  ...["concurrency", "client-qps", "client-burst"].map((name) => `clustercache-${name}`),
  "kube-api-qps",
  "kube-api-burst",
  "skip-crd-migration-phases",
  "logging-format",
];

export function addManagerOptions(command: Command): Command {
  const parsed = <T>(flags: string, help: string, parse: (text: string) => T, initial: string): Option =>
    new Option(flags, help).argParser(parse).default(parse(initial), initial);
  const toggle = (flag: string, help: string): Option =>
    parsed(`${flag} [bool]`, help, boolean, "false").preset("true");
  const options = [
    new Option(
      "--kubeconfig <file>",
      "the management cluster (default: KUBECONFIG, this Pod's, or ~/.kube/config)",
    ),
    new Option("--namespace <name>", "reconcile this namespace alone"),
    new Option(
      "--watch-filter <value>",
      "reconcile only objects labelled cluster.x-k8s.io/watch-filter=VALUE",
    ),
    new Option("--network <name>", "the engine network for containers, made if missing").default("kind"),
    new Option("--pod-network <kind>", "for Clusters that do not say")
      .choices(["builtin", "none"])
      .default("none"),
    new Option(
      "--publish-address <ip>",
      "where load balancers publish their API (default: 127.0.0.1, or for a remote engine 0.0.0.0)",
    ).argParser(ipAddress),
    new Option("--plane <id>", "label containers as made by this management plane"),
    parsed("--parallelism <n>", "containers to create at once", countArgument(1, 1000), "10"),
    parsed("--sync-period <duration>", "reconcile every object at least this often", interval, "10m"),
    new Option("--feature-gates <list>", "NAME=BOOL,…; only ClusterTopology matters")
      .argParser(gates)
      .default({}, "none"),
    toggle("--leader-elect", "reconcile only while holding a Lease"),
    new Option(
      "--leader-elect-identity <name>",
      "for a single replica, which then has its Lease back at once after a restart",
    ),
    parsed(
      "--leader-elect-lease-duration <duration>",
      "how long others wait for a silent leader",
      interval,
      "15s",
    ),
    parsed(
      "--leader-elect-renew-deadline <duration>",
      "how long a leader goes without renewal",
      interval,
      "10s",
    ),
    parsed("--leader-elect-retry-period <duration>", "time between attempts", interval, "2s"),
    parsed(
      "--webhook-port <port>",
      "serve admission webhooks here; 0 for none",
      countArgument(0, 65535),
      "9443",
    ),
    new Option("--webhook-cert-dir <dir>", "holds the serving certificate").default(
      "/tmp/k8s-webhook-server/serving-certs",
    ),
    new Option("--webhook-cert-name <file>", "the certificate").default("tls.crt"),
    new Option("--webhook-key-name <file>", "its key").default("tls.key"),
    parsed("--health-addr <address>", "serve /healthz and /readyz here; 0 for none", address, ":9440"),
    parsed("--diagnostics-address <address>", "serve /metrics here; 0 for none", address, ":8443"),
    toggle("--insecure-diagnostics", "serve /metrics over HTTP, to anyone"),
    parsed(
      "-v, --v <level>",
      "4 and above adds debug logs",
      (text) => countArgument(0, 100)(text.replace(/^=/, "")),
      "2",
    ),
    ...WITHOUT_EFFECT.map((name) => new Option(`--${name} <value>`).hideHelp()),
  ];
  for (const option of options) command.addOption(option);
  return command;
}

export function addEngineOptions(command: Command): Command {
  return command
    .option("--runtime <name>", "the container engine: docker, podman, cri or kubernetes (env: CAPD_RUNTIME)")
    .option(
      "--socket <path>",
      "the engine's socket, or its tcp://, ssh:// or kubernetes: address (env: CAPD_SOCKET, DOCKER_HOST)",
    );
}
