import type { Backend } from "../../loadbalancer/config.js";
import type { Container } from "../../runtime/types.js";

export interface Observed {
  /** The Cluster that owns it exists. */
  owned: boolean;
  paused: boolean;
  deleting: boolean;
  hasFinalizer: boolean;
  hasId: boolean;
  engineDown: boolean;
  /** The removal of its container has succeeded. */
  removed: boolean;
  loadBalancer?: Container["state"];
  hasEndpoint: boolean;
  /** The load balancer is known to serve the present members. */
  configured: boolean;
}

export type Step =
  | "ignore"
  | "pause"
  | "awaitEngine"
  | "remove"
  | "release"
  | "claim"
  | "create"
  | "revive"
  | "publish"
  | "configure"
  | "rest";

export function decide(seen: Observed): Step {
  if (seen.deleting ? !seen.hasFinalizer : !seen.owned) return "ignore";
  if (seen.paused) return "pause";
  if (seen.deleting && (seen.removed || (!seen.hasId && !seen.hasEndpoint))) return "release";
  if (seen.engineDown) return "awaitEngine";
  if (seen.deleting) return "remove";
  if (!seen.hasFinalizer || !seen.hasId) return "claim";
  if (seen.loadBalancer === undefined || seen.loadBalancer === "created") return "create";
  if (seen.loadBalancer !== "running") return "revive";
  if (!seen.hasEndpoint) return "publish";
  return seen.configured ? "rest" : "configure";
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
