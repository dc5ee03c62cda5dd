/** Labels and annotations on groups of workers. Ours are a stored format: see docs/formats.md. */

/** On the objects of a group that `capd scale --group` made, and on its Nodes: its name. */
export const GROUP_LABEL = "capd.cluster.x-k8s.io/group";
/** On such a group: its `Shape` as JSON, with a `format`. */
export const SHAPE_ANNOTATION = "capd.cluster.x-k8s.io/shape";

export const BOUNDS = {
  min: "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size",
  max: "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size",
} as const;

const capacity = (name: string): string => `capacity.cluster-autoscaler.kubernetes.io/${name}`;

/** What an autoscaler is told of a Node that does not exist yet. */
export const CAPACITY = {
  labels: capacity("labels"),
  taints: capacity("taints"),
  cpu: capacity("cpu"),
  memory: capacity("memory"),
  pods: capacity("maxPods"),
  gpuType: capacity("gpu-type"),
  gpuCount: capacity("gpu-count"),
  draDriver: capacity("dra-driver"),
} as const;

export const GPU = "nvidia.com/gpu";
export const INTERRUPTIBLE_LABEL = "cluster.x-k8s.io/interruptible";
export const KARPENTER_LABEL = "node.cluster.x-k8s.io/karpenter-member";
