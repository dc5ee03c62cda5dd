/** The labels on our containers. They are a stored format: see docs/formats.md. */
export const LABEL = {
  /** kind's and upstream's labels, which other tools look for. */
  cluster: "io.x-k8s.kind.cluster",
  role: "io.x-k8s.kind.role",
  failureDomain: "io.x-k8s.cluster.failureDomain",

  format: "capd.cluster.x-k8s.io/format",
  /** The id of the cluster that the container belongs to. */
  id: "capd.cluster.x-k8s.io/id",
  namespace: "capd.cluster.x-k8s.io/namespace",
  /** The name of the infra machine that a node stands for. */
  machine: "capd.cluster.x-k8s.io/machine",
  /** On a container from which a release is copied: the name of the infra machine that is being updated. */
  releaseFor: "capd.cluster.x-k8s.io/release-for",
  /** On a Service's load balancer: `NAMESPACE/NAME` of that Service. */
  service: "capd.cluster.x-k8s.io/service",
  /** On a Gateway's load balancer: `NAMESPACE/NAME` of that Gateway. */
  gateway: "capd.cluster.x-k8s.io/gateway",
  /** `udp` on the load balancer of a cluster's UDP ports. */
  ports: "capd.cluster.x-k8s.io/ports",
  /** The id of the management plane that made the container, or that it is a part of. */
  plane: "capd.cluster.x-k8s.io/plane",
  /** Which part of a management plane it is. */
  part: "capd.cluster.x-k8s.io/part",
  /** On an autoscaler, which is a part of a plane: the name of its Cluster. */
  autoscales: "capd.cluster.x-k8s.io/autoscales",
  /** On the relay that has a provider's place while that runs on a host. */
  onHost: "capd.cluster.x-k8s.io/on-host",
  /** A digest of what a part of a plane was made from. */
  revision: "capd.cluster.x-k8s.io/revision",
} as const;

/** The parts of a plane that are Kubernetes' own servers. All others are providers, autoscalers and registries. */
export const SERVER_PARTS: readonly string[] = ["etcd", "apiserver", "controller-manager"];

export const LABEL_FORMAT = "1";

export type Role = "control-plane" | "worker" | "external-load-balancer" | "service-load-balancer";

export function isNode({ labels }: { labels: Readonly<Record<string, string>> }): boolean {
  return labels[LABEL.role] === "control-plane" || labels[LABEL.role] === "worker";
}

/** Whose a container is. */
export interface ClusterIdentity {
  id: string;
  namespace: string;
  /** The Cluster's name. */
  name: string;
  /** Ends each container's name, if another cluster held the plain names first. */
  suffix?: string;
  plane?: string;
}

export function clusterLabels(cluster: ClusterIdentity, role: Role): Record<string, string> {
  return {
    [LABEL.cluster]: cluster.suffix ? `${cluster.name}-${cluster.suffix}` : cluster.name,
    [LABEL.role]: role,
    [LABEL.format]: LABEL_FORMAT,
    [LABEL.id]: cluster.id,
    [LABEL.namespace]: cluster.namespace,
    ...(cluster.plane && { [LABEL.plane]: cluster.plane }),
  };
}
