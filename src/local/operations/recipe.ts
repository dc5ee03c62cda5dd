import type { Cluster } from "../../api/core.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { isDeleting } from "../../base/objects.js";
import { podNetworkOf } from "../view/cluster.js";
import type { Hosting } from "../features/management/class.js";
import type { Outfit } from "../spec/types.js";
import type { Session } from "../host/session.js";
import type { Held } from "../plane/change.js";
import type { Cni } from "../spec/pod-network.js";
import type { Size } from "../spec/defaults.js";
import type { ClusterName } from "../view/objects.js";

/** What the user asked of a cluster, checked. What they did not say is absent. */
export interface Wishes extends Size {
  name?: string;
  namespace?: string;
  version?: string;
  cni?: Cni;
  outfit?: Outfit;
  /** For the Cluster. */
  annotations?: Record<string, string>;
}

/** One way of getting Clusters into the plane. */
export interface Recipe {
  clusters: ClusterName[];
  /** The node images that it is sure to need, given the clusters that exist. They are fetched before anything is made. */
  images(clusters: readonly Cluster[]): string[];
  /** Resolves to the Clusters as stored. `hosting` is given for a management cluster. */
  apply(session: Session, held: Held, ctx: Context, hosting?: Hosting): Promise<Cluster[]>;
}

export function alreadyExists({ metadata: { name } }: Cluster, how: string): CapdError {
  return new CapdError("InvalidInput", `the cluster ${name} ${how}`, {
    remedy: `Choose another name, or run \`capd down ${name}\` first.`,
  });
}

/** Rejects if `up` cannot go on with this cluster. A running cluster cannot change its pod network. */
export function checkExisting(cluster: Cluster, { cni }: Wishes): void {
  if (isDeleting(cluster)) throw alreadyExists(cluster, "is being deleted");
  const has = podNetworkOf(cluster);
  if (cni && (typeof cni === "object" ? "file" : cni) !== has) {
    throw alreadyExists(cluster, `exists, with another pod network (${has ?? "its own"})`);
  }
}
