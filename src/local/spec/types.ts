import type { ClusterSettings, Listener } from "../../api/kinds.js";
import type { Bytes } from "../../base/streams.js";
import type { Located } from "../../kube/manifests.js";
import type { ContextChoice } from "../kubeconfig/record.js";
import type { ProviderSource } from "../providers/sources.js";
import type { Size } from "./defaults.js";
import type { ShapeFlags } from "./groups/flags.js";
import type { ClusterOptions, KubeadmPatch } from "./options.js";
import type { Cni } from "./pod-network.js";

export type { Listener };
/** A listener that has yet to be given its port in the load balancer. */
export type PortMapping = Omit<Listener, "port"> & { targetPort: number };

/** Where the API is on the engine's host. */
export type ApiPort = Pick<NonNullable<ClusterSettings["loadBalancer"]>, "hostPort" | "hostIP">;

/** A group of workers, as the flags of `capd scale --group` give it. */
export interface GroupFlags extends ShapeFlags {
  group: string;
  replicas?: number;
  pool?: boolean;
}

export interface HostMount {
  hostPath: string;
  containerPath: string;
  readOnly?: boolean;
}

/** What sets some nodes apart from the others. */
export interface NodeShape {
  labels: Record<string, string>;
  mounts: HostMount[];
  patches: KubeadmPatch[];
}

/** What only the command or the library can say, and no file. */
interface Placing extends ContextChoice {
  namespace?: string;
  /** The providers are to run in the new cluster too, and the further ones there alone. */
  management?: boolean;
  /** `down` is to park it. */
  park?: boolean;
  /** For the test library: a plane that is made for it goes with its last user. */
  temporary?: boolean;
}

/** A cluster as the user gave it, by flags, a file or the library's options. Only kind's files have a layout. */
export interface ClusterInput extends ClusterOptions, Placing {
  /** Paths of manifests, in place of our own class. `-` reads `stdin`. */
  files?: readonly string[];
  stdin?: Bytes;
  /** In place of `timeouts.ready`. */
  waitMs?: number;
  /** The file, for messages. */
  source?: string;
  /** What was passed over in reading it. Each line begins with its field. */
  warnings?: string[];
  layout?: {
    controlPlane: NodeShape;
    workers: { replicas: number; shape: NodeShape }[];
    ports: PortMapping[];
    api?: ApiPort;
    containerdJSONPatches?: string[];
  };
}

/** The variables of our class for the control plane or a group. What is absent stays as the class has it. */
export interface NodeVariables {
  machine?: { customImage?: string; extraMounts?: HostMount[]; bootstrapTimeout?: string };
  kubeadm?: object;
  /** No variable: these go to its Machines, from which Cluster API copies them to the Nodes. */
  labels?: Record<string, string>;
}

/** What a cluster of our class gets beside its size and version, checked. What nobody asked for is absent. */
export interface ClassValues {
  /** These two can be added to a running cluster. */
  ports: PortMapping[];
  images: string[];
  /** The host's port. */
  registry?: number;
  storage?: boolean;
  /** These two can change in a running cluster. */
  networkPolicy?: boolean;
  ingress?: ClusterSettings["ingress"];
  api?: ApiPort;
  imageCache?: { limitBytes?: number };
  /** The host's paths that have to exist. */
  mounted: string[];
  settings: ClusterSettings;
  network: { pods?: { cidrBlocks: string[] }; services?: { cidrBlocks: string[] }; serviceDomain?: string };
  controlPlane: NodeVariables;
  /** At least one. With several, each has its size. */
  workers: (NodeVariables & { replicas?: number })[];
  /** What the user should know of how it was read. */
  warnings?: string[];
}

/** What the user asks of the plane, which keeps the first two. */
export interface PlaneSpec extends Pick<Placing, "temporary"> {
  /** Beside the built-in ones. */
  providers: readonly ProviderSource[];
  coreVersion?: string;
  /** The user's limit on each wait for it. */
  startMs?: number;
  /** Of the engine. Its providers join them, now and later. */
  networks?: readonly string[];
  /** Its controllers are to update machines in place, now and later. */
  inPlace?: boolean;
  /** A provider that is about to run on this host, and is left as it is. */
  without?: string;
}

/** A `ClusterInput` that has been checked, with the files that it names read. What the user did not say is absent. */
export interface ClusterSpec extends Size, PlaneSpec, Placing {
  name?: string;
  version?: string;
  cni?: Cni;
  values: ClassValues;
  groups: GroupFlags[];
  /** The user's own objects, in place of our class. */
  manifests?: Located[];
  /** The same, where a version that nobody gave is that of a cluster that exists. */
  manifestsAt?(defaultVersion?: string): Located[];
  /** For the Cluster. */
  annotations?: Record<string, string>;
  /** Zero returns once the objects are stored. */
  waitMs: number;
}
export type Mirror = NonNullable<ClusterSettings["registryMirrors"]>[number];
