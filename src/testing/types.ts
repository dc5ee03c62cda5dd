import type { KubeConfig } from "@kubernetes/client-node";
import type { ClusterOptions, GroupOptions, ClusterView, Endpoint } from "../local/operations/index.js";

/** Every call that waits takes these. At the deadline it rejects with `Timeout`, and says what was still missing. */
export interface Patience {
  /** By default 2 minutes, and 10 for what makes or removes machines. */
  timeoutMs?: number;
  /** An abort makes the call reject with the signal's reason. */
  signal?: AbortSignal;
}

/** Where the management plane is. The defaults are the command's. */
export interface Place {
  /** In place of CAPD_HOME. */
  home?: string;
  runtime?: "docker" | "podman" | "cri" | "kubernetes";
  socket?: string;
  /** Is told of each phase and each warning. By default only warnings are printed. */
  onProgress?(message: string): void;
}

export interface StartOptions extends ClusterOptions, Place, Patience {
  /** The path of a `capd.yaml`, or of a configuration of kind's. The other options go on top of it. */
  config?: string;
  /** Paths of your own Cluster API manifests, in place of capd's class. They name the Cluster `${CLUSTER_NAME}`. */
  manifests?: string[];
  /** Without `reuse` it is only the beginning of the name, which is made unique. Default: `test`. */
  name?: string;
  /** The cluster stays after the run, and is taken up again while its options are the same. It needs a `name`. */
  reuse?: boolean;
  /** How many further clusters with these options are kept Ready, for later calls and later runs. Default: 0. */
  spares?: number;
  /** When it stays for inspection. Default: CAPD_KEEP, or else `never`. */
  keep?: "never" | "on-failure" | "always";
  /** Where the logs of a failure go. Default: CAPD_LOGS, or else `capd-logs`. */
  logsDirectory?: string;
}

export interface Kubeconfig {
  text: string;
  /** A file that lasts until the cluster is stopped. */
  path: string;
  /** For containers on the cluster's network. */
  internal: string;
}

/** Any Kubernetes object, as plain JSON. */
export interface KubernetesObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  // oxlint-disable-next-line typescript/no-explicit-any
  [field: string]: any;
}

/** The path of a file or a directory, YAML of more than one line, or an object. */
export type Source = string | KubernetesObject;

/** One object by its name, or all that match a label selector. */
export interface Query {
  /** Default: the one that the cluster prefers for the kind. */
  apiVersion?: string;
  kind: string;
  name?: string;
  labelSelector?: string;
  /** Default: `default`. With `*`, all. */
  namespace?: string;
}

export interface WaitOptions extends Patience {
  /**
   * What each object has to reach: `ready` as after `apply`, which is the default; `deleted`; the type of a condition
   * that is to be true; or a test of your own.
   */
  until?: "ready" | "deleted" | (string & {}) | ((object: KubernetesObject) => boolean);
  /** How many have to match at least. Default: 1. */
  count?: number;
}

/** An API server: a cluster's, or the management plane's. */
export interface Api {
  readonly kubeconfig: Kubeconfig;
  readonly kubeConfig: KubeConfig;
  /** Applies on the server, then waits until workloads have rolled out, Pods are Ready and Jobs are complete. */
  apply(
    sources: Source | readonly Source[],
    options?: Patience & { namespace?: string; wait?: boolean },
  ): Promise<KubernetesObject[]>;
  /** What matches now. */
  list(query: Query, options?: Patience): Promise<KubernetesObject[]>;
  waitFor(query: Query, options?: WaitOptions): Promise<KubernetesObject[]>;
  /** Waits until they are gone. */
  delete(query: Query & ({ name: string } | { labelSelector: string }), options?: Patience): Promise<void>;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

export interface ClusterNode {
  /** Of its Node and its container. */
  readonly name: string;
  readonly machine: string;
  readonly role: "control-plane" | "worker";
  /** On the engine's network. */
  readonly address: string | undefined;
  /** It has no container, and so no `exec` or copy. */
  readonly simulated: boolean;
  /** Runs with no shell. Any exit code is a result. */
  exec(argv: readonly string[], options?: Patience & { stdin?: string | Buffer }): Promise<ExecResult>;
  writeFile(path: string, content: string | Buffer, options?: Patience & { mode?: number }): Promise<void>;
  readFile(path: string, options?: Patience): Promise<Buffer>;
  /** A file or a directory of this host. */
  copyTo(hostPath: string, nodePath: string, options?: Patience): Promise<void>;
  /** A file of the node. */
  copyFrom(nodePath: string, hostPath: string, options?: Patience): Promise<void>;
  /** These three hold until `heal`. They resolve once they are in force, which Kubernetes notices later. */
  stop(options?: Patience): Promise<void>;
  freeze(options?: Patience): Promise<void>;
  cut(options?: Patience): Promise<void>;
  heal(options?: Patience): Promise<void>;
  /** Takes a spot machine away, after a notice. */
  interrupt(options?: Patience & { noticeMs?: number }): Promise<void>;
}

export interface Nodes {
  readonly all: readonly ClusterNode[];
  readonly controlPlanes: readonly ClusterNode[];
  readonly workers: readonly ClusterNode[];
}

export type ClusterStatus = ClusterView;

export interface Management extends Api, AsyncDisposable {
  stop(options?: Patience): Promise<void>;
}

export interface Cluster extends Api, AsyncDisposable {
  readonly name: string;
  /** As of the last `status`, `scale` or `upgrade`. */
  readonly nodes: Nodes;
  /** The plane that holds this cluster's Cluster API objects, and those of parallel tests. */
  readonly management: Api;
  /** The engine's network that the nodes are on. */
  readonly network: string;
  /** `localhost:PORT`, with the option `registry`. */
  readonly registry: string | undefined;

  /** What `capd status -o json` prints. */
  status(options?: Patience): Promise<ClusterStatus>;
  /** From the engine to every node, later ones too. */
  loadImage(image: string | readonly string[], options?: Patience): Promise<void>;
  loadArchive(path: string, options?: Patience): Promise<void>;
  /** A port of the nodes, which is published if it was not. That interrupts the API for a moment: prefer the option `ports`. */
  port(nodePort: number, options?: Patience): Promise<Endpoint>;
  /** A Service of type LoadBalancer, once it has its address. By default its first port. */
  service(name: string, options?: Patience & { namespace?: string; port?: number }): Promise<Endpoint>;
  /** Where this host reaches the cluster's Ingresses. It needs the option `ingress`. */
  ingress(options?: Patience & { tls?: boolean }): Promise<Endpoint>;
  /** Puts a running container on the cluster's network, where Pods reach it as the Service `name`. */
  attach(
    container: string | { getId(): string },
    options: Patience & { name: string; namespace?: string },
  ): Promise<{ host: string; address: string }>;
  podLogs(pod: string, options?: Patience & { namespace?: string; container?: string }): Promise<string>;

  scale(size: { workers?: number; controlPlanes?: number }, options?: Patience): Promise<void>;
  /** Adds or changes a group of workers. */
  scaleGroup(group: GroupOptions, options?: Patience): Promise<void>;
  upgrade(version: string, options?: Patience & { inPlace?: boolean }): Promise<void>;
  snapshot(options?: Patience & { name?: string }): Promise<void>;
  /** Rejects if the Machines have changed since. */
  restore(options?: Patience & { name?: string }): Promise<void>;

  /** What `capd logs` collects. Resolves to the directory, which by default is a new one in `logsDirectory`. */
  collectLogs(directory?: string, options?: Patience): Promise<string>;
  /** Says that a test has failed: logs are collected now, and `keep: "on-failure"` applies. */
  fail(): Promise<void>;
  /** Deletes it, unless it is kept, reused or not ours. A second call does nothing. */
  stop(options?: Patience): Promise<void>;
}

export type { Endpoint };
