import { Option, type Command } from "commander";
import {
  DEFAULT_CORE_VERSION,
  DEFAULT_REGISTRY_PORT,
  DEFAULT_VERSION,
  OLDEST_CORE_SERIES,
  type ClusterOptions,
  type ContextChoice,
  type Size,
} from "../local/operations/index.js";
import type { ClusterInput, ClusterSpec } from "../local/operations/spec.js";
import { countArgument } from "../manager/options.js";
import type { Io } from "./io.js";
import { addSizeOptions, namespaceOption, repeatable, type CommonOptions } from "./options.js";

/** The flags that describe a cluster. */

export interface ClusterFlags extends CommonOptions, Size, ContextChoice {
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
  registry?: boolean;
  registryPort?: number;
  mount?: string[];
  caCert?: string[];
  storage: boolean;
  sharedStorage?: boolean;
}

export function addClusterOptions(command: Command): Command {
  return addSizeOptions(command, {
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
      namespaceOption("the namespace for the cluster's objects in the management plane (default: default)"),
    );
}

/** With `more` beside the flags. */
export async function specFrom(io: Io, options: ClusterFlags, more: ClusterInput): Promise<ClusterSpec> {
  const { filename: files = [], config, namespace, management, park, kubeconfig, context } = options;
  const { checkSpec, readInput } = await import("../local/operations/spec.js");
  const stdin = [...files, config].includes("-") ? io.stdin() : undefined;
  const given = { ...describedBy(options), namespace, management, park, kubeconfig, context, files, stdin };
  return checkSpec(await readInput({ ...given, ...more }, config), io.env);
}

function describedBy(options: ClusterFlags): ClusterOptions {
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
