/** A cluster as `capd.yaml`, the flags of `capd up` and the test library all describe it. */
export interface ClusterOptions {
  name?: string;
  /** Kubernetes' version. */
  version?: string;
  /** In place of the published image for `version`. */
  nodeImage?: string;
  controlPlanes?: number;
  workers?: number;
  /** Further groups of workers. */
  groups?: GroupOptions[];
  /** `builtin`, `none`, or the path of a manifest. */
  cni?: string;
  /** False lets the built-in pod network pass what a NetworkPolicy denies. */
  networkPolicy?: boolean;
  podRanges?: string[];
  serviceRanges?: string[];
  /** Images that every node gets before it is Ready. The engine pulls those that it lacks. */
  images?: string[];
  /** `[[ADDRESS:]HOST:]NODEPORT[/udp]`. With no HOST, a free port is chosen. */
  ports?: (string | number)[];
  /** Serves Ingresses at `[ADDRESS:]PORT` of the host, or at a free port. */
  ingress?: boolean | number | string;
  /** The same for HTTPS, at that address. */
  ingressTls?: number;
  /** Installs Gateway API's CRDs, and serves HTTPRoutes too. */
  gatewayApi?: boolean;
  /** Nodes pull through a cache that the plane's clusters share. A size, such as `20Gi`, sets its limit. */
  imageCache?: boolean | string;
  /** A registry at `localhost:5001`, or at this port. */
  registry?: boolean | number;
  registryMirrors?: { registry: string; endpoints: string[]; insecure?: boolean }[];
  /** `HOST:NODE[:ro]`, for every node. */
  mounts?: string[];
  /** Paths of PEM files with roots to trust. */
  caCerts?: string[];
  /** False leaves out the default StorageClass. */
  storage?: boolean;
  /** Its volumes are on every node, and outlast each. */
  sharedStorage?: boolean;
  /** For every component. */
  featureGates?: Record<string, boolean>;
  /** By name, without the dashes. */
  apiServerFlags?: Record<string, string | number | boolean>;
  kubeadmPatches?: KubeadmPatch[];
  /** TOML, merged into containerd's configuration. */
  containerdPatches?: string[];
  /** Paths of further providers' components files, for the management plane. */
  providers?: string[];
  /** Cluster API's version. */
  coreVersion?: string;
  /** Durations such as `90s`: for the whole cluster to be Ready, and for one machine's bootstrap. */
  timeouts?: { ready?: string; bootstrap?: string };
}

/** As the flags of `capd scale --group`. */
export interface GroupOptions {
  name: string;
  replicas?: number;
  pool?: boolean;
  simulated?: boolean;
  /** False lets any Pod onto simulated Nodes. */
  simulatedTaint?: boolean;
  spot?: boolean;
  cpu?: string | number;
  memory?: string;
  gpus?: number;
  /** For dynamic resource allocation. Their DeviceClass has the driver's name. */
  devices?: { driver: string; count?: number; attributes?: Record<string, string | number | boolean> };
  labels?: Record<string, string>;
  /** `KEY[=VALUE]:EFFECT`. */
  taints?: string[];
  faults?: string[];
}

/** A part of one of kubeadm's documents, merged into what capd would write. */
export interface KubeadmPatch {
  kind:
    | "ClusterConfiguration"
    | "InitConfiguration"
    | "JoinConfiguration"
    | "KubeletConfiguration"
    | "KubeProxyConfiguration";
  [field: string]: unknown;
}

export const DEFAULT_REGISTRY_PORT = 5001;
