import type { Backend } from "../../loadbalancer/config.js";
import type { Container } from "../../runtime/types.js";
import { skipOf, type Skip, type Lifecycle } from "../objects.js";

export interface Observed extends Lifecycle {
  engineDown: boolean;
  /** The removal of its container has succeeded. */
  removed: boolean;
  /** Controllers of our plane have yet to join the cluster's network. */
  outOfReach?: boolean;
  /** It is to have no load balancer. */
  disabled?: boolean;
  loadBalancer?: Container["state"];
  /** The making of the load balancer has not ended. */
  creating?: boolean;
  /** It has been started again, and is not yet known to stay up. */
  restarting?: boolean;
  /** The load balancer publishes other ports than it is to. */
  otherPorts?: boolean;
  hasEndpoint: boolean;
  /** The endpoint was its address, and it now has another. */
  moved?: boolean;
  /** Its CA and kubeconfig may be ours to make, and we have not yet tried. */
  awaitsCredentials?: boolean;
  /** The load balancer is known to serve the present members. */
  configured: boolean;
}

export type Step =
  | Skip
  | "awaitEngine"
  | "remove"
  | "release"
  | "claim"
  | "connect"
  | "create"
  | "restart"
  | "publish"
  | "moved"
  | "credentials"
  | "configure"
  | "idle";

export function decide(seen: Observed): Step {
  const skip = skipOf(seen);
  if (skip) return skip;
  if (seen.deleting && (seen.removed || (!seen.hasId && !seen.hasEndpoint))) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "remove";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.outOfReach) return "connect";
  if (seen.disabled) return "idle";
  if (seen.loadBalancer === undefined || seen.loadBalancer === "created") return "create";
  // An engine may show a container that failed to start as exited, until the creation has removed it.
  if (seen.loadBalancer === "exited" && seen.creating) return "create";
  if (seen.loadBalancer !== "running" || seen.restarting) return "restart";
  if (!seen.hasEndpoint) return "publish";
  if (seen.moved) return "moved";
  if (seen.otherPorts) return "create";
  if (seen.awaitsCredentials) return "credentials";
  return seen.configured ? "idle" : "configure";
}

export interface Member {
  name: string;
  address: string;
  phase: "joining" | "joined" | "leaving";
}

/**
 * New connections go to members that have joined and are staying. While there is none, they go to whoever is
 * left: kubeadm reaches the first member through the endpoint, and core needs the last one until the end.
 */
export function backendsOf(members: readonly Member[]): Backend[] {
  const settled = members.some(({ phase }) => phase === "joined");
  return members.map(({ name, address, phase }) => ({
    name,
    address,
    serving: !settled || phase === "joined",
  }));
}
