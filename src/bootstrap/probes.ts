import { parseDuration } from "../base/duration.js";
import { isRecord } from "../base/objects.js";
import type { PlanFile } from "./plan.js";

/** kubeadm's patches that make the kubelet probe every second while a cluster starts, and not every ten. */

export const PATCHES_DIRECTORY = "/etc/kubernetes/capd-patches";

const STATIC_PODS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
/** kubeadm's default for `controlPlaneComponentHealthCheck`, from which it reckons how long a startup probe may fail. */
const STARTUP_MS = 240_000;
const KUBEADMS_INITIAL_DELAY = 10;
const READINESS = "/spec/template/spec/containers/0/readinessProbe";

/** A kubelet that has just started takes CoreDNS for not ready for up to one period. It still has 30 seconds to fail. */
const COREDNS = [
  { op: "add", path: `${READINESS}/periodSeconds`, value: 1 },
  { op: "add", path: `${READINESS}/failureThreshold`, value: 30 },
];

function patchFile(name: string, patch: object): PlanFile {
  const content = Buffer.from(JSON.stringify(patch));
  return {
    path: `${PATCHES_DIRECTORY}/${name}.json`,
    content,
    mode: 0o644,
    append: false,
    holdsNoSecret: true,
  };
}

/**
 * Points a control plane's InitConfiguration or JoinConfiguration at our patches, and returns them. kubeadm takes
 * one directory, so a configuration that names its own goes without.
 */
export function addProbePatches(config: Record<string, unknown>): PlanFile[] {
  const { kind, controlPlane, patches, timeouts } = config;
  if ((kind !== "InitConfiguration" && !controlPlane) || (isRecord(patches) && patches.directory)) return [];
  config.patches = { directory: PATCHES_DIRECTORY };

  const given = isRecord(timeouts) && timeouts.controlPlaneComponentHealthCheck;
  const seconds = Math.ceil((parseDuration(typeof given === "string" ? given : "") ?? STARTUP_MS) / 1000);
  const startupProbe = {
    initialDelaySeconds: 1,
    periodSeconds: 1,
    failureThreshold: seconds + KUBEADMS_INITIAL_DELAY,
  };
  return [
    ...STATIC_PODS.map((name) => patchFile(name, { spec: { containers: [{ name, startupProbe }] } })),
    ...(kind === "InitConfiguration" ? [patchFile("corednsdeployment+json", COREDNS)] : []),
  ];
}
