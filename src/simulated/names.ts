/** The label, with the value `true`, that every simulated Node has. Its taint has the same key. */
export const SIMULATED = "capd.cluster.x-k8s.io/simulated";

/** A user's annotation on a Pod that is not restarted: how long it runs before it succeeds, such as `5m`. */
export const RUN_FOR = "capd.cluster.x-k8s.io/run-for";

export const SYSTEM_NAMESPACE = "kube-system";
