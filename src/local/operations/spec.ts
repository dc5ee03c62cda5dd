/** What turns the user's input into the spec that `up` takes. */
export { checkGroups, checkSpec, readInput } from "../spec/check.js";
export { clustersOf } from "../spec/render.js";
export type { ClusterInput, ClusterSpec } from "../spec/types.js";
