/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
/** `capd/testing`: a real cluster for a test suite. docs/testing.md is its manual. */

export { CapdError, type ErrorCode } from "../base/errors.js";
export type { ClusterOptions, GroupOptions, KubeadmPatch } from "../local/operations/index.js";
export { connectCluster, startCluster, startManagement, withCluster } from "./start.js";
export type * from "./types.js";
