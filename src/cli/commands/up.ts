import { Option, type Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { plural, shellQuote } from "../../base/text.js";
import { kubeconfigPaths } from "../../kube/find-connection.js";
import {
  type Merged,
  type ContextChoice,
  DEFAULT_CORE_VERSION,
  OLDEST_CORE_SERIES,
  DEFAULT_NAME,
  DEFAULT_VERSION,
  ingressOf,
  type Size,
  DEFAULT_REGISTRY_PORT,
  type ClusterOptions,
} from "../../local/operations/index.js";
import type { ClusterSpec } from "../../local/operations/spec.js";
import type { UpResult } from "../../local/operations/up.js";
import { addEngineOptions, countArgument } from "../../manager/options.js";
import { onHost } from "../format.js";
import { printJson, type Io } from "../io.js";
import {
  addSizeOptions,
  namespaceOption,
  outputOption,
  repeatable,
  waitOption,
  withExamples,
  type CommonOptions,
} from "../options.js";
import { inSession } from "../session.js";

interface UpOptions extends CommonOptions, Size, ContextChoice {
  version?: string;
  cni?: string;
  networkPolicy?: boolean;
  filename?: string[];
  provider?: string[];
  planeOnly?: boolean;
  management?: boolean;
  park?: boolean;
  coreVersion?: string;
  config?: string;
  port?: string[];
  ingress?: string | false;
  ingressTls?: number;
  gatewayApi?: boolean;
  imageCache?: boolean;
  imageCacheSize?: string;
  dryRun?: boolean;
  registry?: boolean;
  registryPort?: number;
  mount?: string[];
  caCert?: string[];
  storage: boolean;
  sharedStorage?: boolean;
  wait: number;
}

export function addUp(program: Command, io: Io): void {
  const command = program
    .command("up")
    .summary("create a cluster, and wait until its nodes are Ready")
    .description(
      "Start the management plane if need be, then the cluster, and wait until its nodes are Ready. Running it again goes on where it stopped.",
    )
    .argument("[name]", `the cluster's name (default: ${DEFAULT_NAME})`);
  addSizeOptions(command, {
    workers: " (default: 0, and Pods run on the control plane)",
    controlPlanes: " (default: 1)",
  })
    .option("--version <version>", `the Kubernetes version (default: ${DEFAULT_VERSION})`)
    .option("--cni <choice>", "the pod network: builtin, none, or a manifest file (default: builtin)")
    .option("--network-policy", "the built-in pod network enforces NetworkPolicy (default for a new cluster)")
    .option("--no-network-policy", "it lets everything through")
    .option("--config <file>", "a capd.yaml, or a configuration of kind's; flags win over it")
    .addOption(
      repeatable(
        "--port <host:nodeport>",
        "publish a port of the nodes on 127.0.0.1, or on ADDRESS:HOST; may end in /udp",
      ),
    )
    .option(
      "--ingress <port>",
      "serve Ingresses at this port of 127.0.0.1, or at ADDRESS:PORT; 0 takes a free one",
    )
    .option("--no-ingress", "serve them no longer")
    .option("--ingress-tls <port>", "the same for HTTPS (default: a free port)", countArgument(1, 65_535))
    .option("--gateway-api", "install Gateway API's CRDs, and serve HTTPRoutes too")
    .option("--image-cache", "nodes pull through a cache that all clusters share")
    .option("--image-cache-size <size>", "the same, with this limit (default: the last one chosen, or 10Gi)")
    .option(
      "--registry",
      `run a registry that the host and Pods both know as localhost:${DEFAULT_REGISTRY_PORT}`,
    )
    .option("--registry-port <port>", "the same at this port", countArgument(1, 65_535))
    .addOption(repeatable("--mount <path>", "HOST:NODE[:ro], a path of the host in every node"))
    .addOption(repeatable("--ca-cert <file>", "a root to trust, in nodes and for capd's downloads"))
    .option("--no-storage", "leave out the default StorageClass")
    .addOption(
      new Option("--shared-storage", "its volumes are on every node, and outlast each").conflicts("storage"),
    )
    .option("-f, --filename <path...>", "your own manifests: files, directories, or - for standard input")
    .option(
      "--provider <file>",
      "run this provider's components file too; may be repeated",
      (file, files: string[] | undefined) => [...(files ?? []), file],
    )
    .option("--management", "make it a management cluster, with the providers running in it as Pods")
    .addOption(
      new Option(
        "--park",
        "`capd down` puts it back to its first state and keeps it, for the next `up --park` with these options",
      ).conflicts(["filename", "management", "planeOnly"]),
    )
    .option(
      "--core-version <version>",
      `Cluster API's version, ${OLDEST_CORE_SERIES} or later (default: the last one chosen, or ${DEFAULT_CORE_VERSION})`,
    )
    .option(
      "--kubeconfig <file>",
      "put the context into this file (default: the last one chosen, or kubectl's)",
    )
    .option("--no-kubeconfig", "put it into no file; `capd kubeconfig` prints one")
    .option("--context <name>", "the context's name (default: the last one chosen, or capd-NAME)")
    .addOption(
      new Option("--plane-only", "start the management plane and no cluster").conflicts([
        "workers",
        "controlPlanes",
        "version",
        "cni",
        "networkPolicy",
        "filename",
        "namespace",
        "management",
        "kubeconfig",
        "context",
        "port",
        "ingress",
        "ingressTls",
        "gatewayApi",
        "imageCache",
        "imageCacheSize",
        "registry",
        "registryPort",
        "mount",
        "storage",
        "sharedStorage",
      ]),
    )
    .addOption(
      new Option(
        "--dry-run",
        "print the objects that it would store for a new cluster, with no engine",
      ).conflicts(["management", "planeOnly", "park"]),
    )
    .addOption(
      namespaceOption("the namespace for the cluster's objects in the management plane (default: default)"),
    )
    .addOption(waitOption())
    .addOption(outputOption());
  withExamples(
    addEngineOptions(command),
    "capd up --workers 2",
    "capd up ha --control-planes 3",
    "capd up --port 8080:30080 --registry --mount ./src:/src:ro",
    "capd up --ingress 8080 --image-cache",
    "capd up --config kind.yaml",
    "capd up --workers 2 --dry-run",
    "capd up --park",
    "capd up -f my-cluster.yaml",
    "capd up hub --management",
    "capd up dev --kubeconfig dev.conf --context dev",
  );
  command.action((name: string | undefined, options: UpOptions) =>
    run(io, name, options, command.getOptionValueSource("wait") === "cli"),
  );
}

async function run(io: Io, name: string | undefined, options: UpOptions, waitGiven: boolean): Promise<void> {
  const {
    filename: files = [],
    planeOnly,
    config,
    namespace,
    management,
    park,
    kubeconfig,
    context,
  } = options;
  if (planeOnly && name !== undefined)
    throw new CapdError("Usage", "--plane-only makes no cluster", { remedy: "Leave out the name." });
  const { up, upPlane } = await import("../../local/operations/up.js");
  const { checkSpec, readInput } = await import("../../local/operations/spec.js");
  const stdin = [...files, config].includes("-") ? io.stdin() : undefined;
  const given = {
    ...describedBy(options),
    name,
    namespace,
    management,
    park,
    kubeconfig,
    context,
    files,
    stdin,
  };
  const spec = await checkSpec(
    await readInput({ ...given, waitMs: waitGiven ? options.wait : undefined }, config),
    io.env,
  );

  if (options.dryRun) return printObjects(io, options, spec);
  if (planeOnly) await inSession(io, options, upPlane, spec);
  const results = planeOnly ? [] : await inSession(io, options, up, spec);
  if (options.output === "json")
    printJson(
      io,
      results.map(({ cluster, kubeconfig }) => ({ ...cluster, kubeconfig })),
    );
  else if (planeOnly)
    io.stderr.write("The management plane is up. `capd kubeconfig --management` gives access to it.\n");
  else io.stderr.write(results.map((result) => summary(io, result, spec)).join(""));
}

async function printObjects(io: Io, options: UpOptions, spec: ClusterSpec): Promise<void> {
  const { dryRun } = await import("../../local/operations/dry-run.js");
  const { formatYaml } = await import("../../base/yaml.js");
  const items = await inSession(io, options, dryRun, spec);
  if (options.output === "json") printJson(io, { apiVersion: "v1", kind: "List", items });
  else io.stdout.write(formatYaml(...items));
}

function describedBy(options: UpOptions): ClusterOptions {
  const { version, controlPlanes, workers, cni, networkPolicy, coreVersion } = options;
  return {
    version,
    controlPlanes,
    workers,
    cni,
    networkPolicy,
    coreVersion,
    providers: options.provider,
    ports: options.port,
    ingress: options.ingress,
    ingressTls: options.ingressTls,
    gatewayApi: options.gatewayApi,
    imageCache: options.imageCacheSize ?? options.imageCache,
    registry: options.registryPort ?? options.registry,
    mounts: options.mount,
    caCerts: options.caCert,
    storage: options.storage && undefined,
    sharedStorage: options.sharedStorage,
  };
}

function summary(io: Io, { cluster, kubeconfig }: UpResult, { management, waitMs }: ClusterSpec): string {
  const { name, machines } = cluster;
  if (waitMs === 0)
    return `The cluster ${name} is on its way. Run the command again without --wait 0 to wait for it and get its context.\n`;
  const state = cluster.podNetwork === "none" ? "up, to turn Ready once you install a pod network" : "Ready";
  const { where, commands } = kubeconfig ? merged(io, kubeconfig) : unmerged(cluster);
  return `\nThe cluster ${name} has ${plural(machines.length, "node")} ${state}${management ? ", and its providers run" : ""}.
${offers(cluster)}${where}. Try:

  ${commands} get ${management ? "providers --all-namespaces" : "nodes"}
${management ? `\nDelete the clusters that you make from it before you remove it: \`capd down\` leaves them running.\n` : ""}`;
}

function offers(cluster: UpResult["cluster"]): string {
  const { ports = [], registry, storage } = cluster;
  const { http, https } = ingressOf(cluster);
  return [
    ...ports.map((port) => `${onHost(port)} leads to the nodes' port ${port.nodePort}.\n`),
    http && https && `Ingresses are served at http://${onHost(http)} and https://${onHost(https)}.\n`,
    registry && `Push images to ${registry}, and Pods pull them by the same name.\n`,
    storage === "absent" && "There is no storage: the node image has no manifest for a StorageClass.\n",
  ]
    .filter(Boolean)
    .join("");
}

/** `commands` end in a call of kubectl that reaches the cluster. */
interface WayIn {
  where: string;
  commands: string;
}

function merged({ env }: Io, { path, context }: Merged): WayIn {
  const file = kubeconfigPaths(env).includes(path) ? "" : ` --kubeconfig ${shellQuote(path)}`;
  return {
    where: `Its context is now the current one in ${path}`,
    commands: `kubectl${file} --context ${shellQuote(context)}`,
  };
}

function unmerged({ name, namespace }: UpResult["cluster"]): WayIn {
  const choice = namespace === "default" ? name : `${name} --namespace ${namespace}`;
  return {
    where: "No kubeconfig was changed",
    commands: `capd kubeconfig ${choice} > ${name}.conf\n  kubectl --kubeconfig ${name}.conf`,
  };
}
