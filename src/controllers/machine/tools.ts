import type { Alarms } from "../alarms.js";
import type { Environment } from "../environment.js";
import type { Ordinals } from "../faults/ordinals.js";
import type { Operations } from "../operations.js";
import type { Workloads } from "../workload/connections.js";

/** What the reconciles of one family's machines share. */
export interface Tools {
  env: Environment;
  operations: Operations;
  workloads: Workloads;
  alarms: Alarms;
  ordinals: Ordinals;
}
