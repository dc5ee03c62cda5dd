/**
 * The command and the library import nothing of src/local but this folder. This file has what they need before any
 * operation runs, and is quick to load.
 */
export { homeDirectory } from "../host/home.js";
export type { Progress, Session } from "../host/session.js";
export type { Merged } from "../kubeconfig/contexts.js";
export type { ContextChoice } from "../kubeconfig/record.js";
export { DEFAULT_CORE_VERSION, OLDEST_CORE_SERIES } from "../providers/core-version.js";
export { checkName, DEFAULT_NAME, DEFAULT_SNAPSHOT, DEFAULT_VERSION, type Size } from "../spec/defaults.js";
export { FAULT_FORMS } from "../spec/groups/flags.js";
export {
  DEFAULT_REGISTRY_PORT,
  type ClusterOptions,
  type GroupOptions,
  type KubeadmPatch,
} from "../spec/options.js";
export type { ClusterView, Count } from "../view/cluster.js";
export type { Choice, ClusterName } from "../view/find-cluster.js";
export type { GroupView } from "../view/group.js";
export { ingressOf } from "../view/ingress.js";
export type { MachineView, Wait } from "../view/machine.js";

export type { Endpoint } from "../view/endpoint.js";
