import type { Variables } from "../../base/variables.js";
import type { EngineChoice } from "../../runtime/discover.js";
import type { ClusterView } from "../view/cluster.js";

export interface Progress {
  /** A phase has begun, and the one before it has ended. */
  phase(message: string): void;
  /** The state of the clusters that are being waited for. */
  clusters(views: readonly ClusterView[]): void;
}

/** What every operation on the local plane is given. */
export interface Session {
  /** CAPD_HOME. */
  readonly home: string;
  readonly env: Variables;
  readonly engine: EngineChoice;
  readonly progress: Progress;
  /** In PEM: trusted for downloads, beside the usual ones. */
  readonly roots?: readonly string[];
}
