import parse from "semver/functions/parse.js";
import type { Cluster } from "../../../api/core.js";
import { CapdError } from "../../../base/errors.js";

/** How the cluster autoscaler is run. */

const REPOSITORY = "registry.k8s.io/autoscaling/cluster-autoscaler";
/** By minor version. The first patches of 1.33 and before cannot find a template in Cluster API's v1beta2. */
const PATCHES: Readonly<Record<number, number>> = { 30: 7, 31: 5, 32: 7, 33: 6, 34: 5, 35: 2, 36: 1 };
const OLDEST = 30;
const NEWEST = Math.max(...Object.keys(PATCHES).map(Number));

const minorOf = (version: string | undefined): number => parse(version)?.minor ?? 0;

/** Each minor version of Kubernetes has its own, since the autoscaler holds a copy of the scheduler. */
export function imageFor(version: string | undefined): string {
  const minor = minorOf(version);
  if (minor >= OLDEST) return `${REPOSITORY}:v1.${minor}.${PATCHES[minor] ?? 0}`;
  throw new CapdError(
    "Unsupported",
    `no published autoscaler for Kubernetes ${version ?? "of an unknown version"} reads Cluster API's v1beta2`,
    { remedy: `Use a cluster of v1.${OLDEST} or later, or name an autoscaler with --image or --binary.` },
  );
}

/** For a version that is newer than all that we know: its own autoscaler comes out months after it. */
export function fallbackImageFor(version: string | undefined): string | undefined {
  return minorOf(version) > NEWEST ? imageFor(`v1.${NEWEST}.0`) : undefined;
}

/** The two clusters that it talks to. */
export const SIDES = ["management", "workload"] as const;
export type Sides<T> = Record<(typeof SIDES)[number], T>;

/** Seconds where the defaults have minutes. A machine still has time to boot on a busy host. */
const TIMERS = {
  "scan-interval": "2s",
  "scale-down-unneeded-time": "10s",
  "scale-down-unready-time": "1m",
  "scale-down-delay-after-add": "10s",
  "scale-down-delay-after-failure": "10s",
  "unremovable-node-recheck-timeout": "10s",
  "node-delete-delay-after-taint": "1s",
  "max-node-provision-time": "90s",
  "initial-node-group-backoff-duration": "1m",
  "max-node-group-backoff-duration": "5m",
};

/** The user's flags as arguments. Each is `NAME` or `NAME=VALUE`, with or without its dashes. */
export function parseFlags(given: readonly string[]): string[] {
  return given.map((text) => {
    const [, flag] = /^-{0,2}([a-z][\w.-]*(?:=.*)?)$/is.exec(text) ?? [];
    if (flag) return `--${flag}`;
    throw new CapdError("Usage", `--flag ${JSON.stringify(text)} is not a flag`, {
      remedy: "Give NAME=VALUE, such as --flag scan-interval=5s.",
    });
  });
}

/** Its arguments, given the paths of its kubeconfigs. Each of `own` takes the place of ours of the same name. */
export function autoscalerFlags(
  { metadata }: Cluster,
  { management, workload }: Sides<string>,
  own: readonly string[] = [],
): string[] {
  const flags = {
    "cloud-provider": "clusterapi",
    kubeconfig: workload,
    "cloud-config": management,
    "clusterapi-cloud-config-authoritative": true,
    // With the namespace it watches no other, so that a Role will do.
    "node-group-auto-discovery": `clusterapi:namespace=${metadata.namespace},clusterName=${metadata.name}`,
    "startup-taint": "node.cluster.x-k8s.io/uninitialized",
    "enforce-node-group-min-size": true,
    "skip-nodes-with-system-pods": false,
    "skip-nodes-with-local-storage": false,
    // A restart would wait for the last one's Lease.
    "leader-elect": false,
    // Its metrics would be open to the whole network, at a port that a second one could not have.
    address: "127.0.0.1:0",
    "kube-client-qps": 100,
    "kube-client-burst": 200,
    ...TIMERS,
  };
  const kept = Object.entries(flags).filter(
    ([name]) => !own.some((flag) => flag.split("=")[0] === `--${name}`),
  );
  return [...kept.map(([name, value]) => `--${name}=${value}`), ...own];
}
