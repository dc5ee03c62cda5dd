import type * as k8s from "@kubernetes/client-node";
import { LABEL } from "../../base/labels.js";
import { isLabelValue, type Json, type Manifest } from "../../base/objects.js";
import { cgroupLimits } from "../limits.js";
import { HELPER_IMAGE, RECORD, seedCommand, SHARED, VOLUMES } from "../pods.js";
import type { Labels, Mount } from "../types.js";
import { accountName, accountVolume, FACTS, isAccount } from "./account.js";
import { ZONE, type HostFacts } from "./facts.js";
import { bootName, CONTAINER_ID, MAIN, objectName, type ContainerRecord } from "./record.js";
import { bootCommand, installCommand, SUPERVISE } from "./supervisor.js";

/** A container as the host cluster's objects. */

type Container = Json<k8s.V1Container>;

const SHARED_MOUNT = { name: "capd", mountPath: SHARED };
/** For the plane's objects, and for the claims of a cluster with shared storage. */
const CLAIM_SIZE = "8Gi";

/** The kubelet would fill in `$(NAME)`, and halve `$$`. */
function literal(argv: readonly string[]): string[] {
  return argv.map((word) => word.replaceAll("$", () => "$$"));
}

function container(name: string, image: string, command: readonly string[]): Container {
  return {
    name,
    image,
    imagePullPolicy: "IfNotPresent",
    command: literal(command),
    securityContext: { runAsUser: 0, runAsGroup: 0 },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
}

function privileged(given: Container, wanted: boolean): Container {
  return wanted ? { ...given, securityContext: { ...given.securityContext, privileged: true } } : given;
}

export function bootContainer(number: number): Container {
  return { ...container(bootName(number), HELPER_IMAGE, bootCommand(number)), volumeMounts: [SHARED_MOUNT] };
}

function volumeOf(mount: Mount): Omit<k8s.V1Volume, "name"> {
  if (isAccount(mount)) return accountVolume();
  // With no type, the host's engine makes a directory of one that is missing.
  if (mount.type === "bind") return { hostPath: { path: mount.source } };
  if (mount.type === "tmpfs") return { emptyDir: { medium: "Memory" } };
  return mount.name ? { persistentVolumeClaim: { claimName: objectName(mount.name) } } : { emptyDir: {} };
}

function resourcesOf(record: ContainerRecord): k8s.V1ResourceRequirements {
  const { cpu, memory } = cgroupLimits(record);
  const amounts = {
    ...(cpu && { cpu: `${Math.round((1000 * cpu.quota) / cpu.period)}m` }),
    ...(memory && { memory: String(memory.limit) }),
  };
  return { requests: amounts, limits: amounts };
}

/** Ours, so that kubectl can select by them. */
function podLabels({ id, labels }: ContainerRecord): Labels {
  const known = Object.values<string>(LABEL);
  const fitting = Object.entries(labels).filter(([key, value]) => known.includes(key) && isLabelValue(value));
  return { ...Object.fromEntries(fitting), [CONTAINER_ID]: id };
}

/** A cluster's nodes keep apart where they can, and those of one role most of all. */
function placementOf(record: ContainerRecord, { zones }: HostFacts): Partial<k8s.V1PodSpec> {
  const { [LABEL.id]: id, [LABEL.role]: role, [LABEL.failureDomain]: zone = "" } = podLabels(record);
  if (record.access !== "system" || !id || !role) return {};
  const apartFrom = (...roles: string[]): k8s.V1WeightedPodAffinityTerm => ({
    weight: 100,
    podAffinityTerm: {
      topologyKey: "kubernetes.io/hostname",
      labelSelector: {
        matchLabels: { [LABEL.id]: id },
        matchExpressions: [{ key: LABEL.role, operator: "In", values: roles }],
      },
    },
  });
  const terms = [apartFrom("control-plane", "worker"), apartFrom(role)];
  return {
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } },
    // Manifests for Docker name failure domains that stand for nothing.
    ...(zones.includes(zone) && { nodeSelector: { [ZONE]: zone } }),
  };
}

const BARE = {
  restartPolicy: "Never",
  automountServiceAccountToken: false,
  enableServiceLinks: false,
  terminationGracePeriodSeconds: 1,
};

export function podManifest(record: ContainerRecord, namespace: string, facts: HostFacts): Manifest {
  const { image, mounts = [], sysctls = {} } = record;
  const [system, resources] = [record.access === "system", resourcesOf(record)];
  const named = mounts.map((mount, index) => ({ mount, name: `mount-${index}` }));
  const seeded = named.filter(({ mount }) => system && mount.type === "volume");
  const install = {
    ...container("install", HELPER_IMAGE, installCommand(sysctls)),
    volumeMounts: [SHARED_MOUNT],
  };
  const seed = {
    ...container("seed", image, seedCommand(seeded.map(({ mount }) => mount.target))),
    volumeMounts: seeded.map(({ name }, index) => ({ name, mountPath: `${VOLUMES}/${index}` })),
  };
  const volumeMounts = named.map(({ mount, name }) => ({
    name,
    mountPath: mount.target,
    readOnly: mount.type === "bind" && mount.readOnly,
  }));
  const main = { ...container(MAIN, image, SUPERVISE), volumeMounts: [SHARED_MOUNT, ...volumeMounts] };
  const hasAccount = mounts.some(isAccount);
  const spec: k8s.V1PodSpec = {
    ...BARE,
    hostname: record.hostname,
    // A node has a cluster of its own, whose names must not be looked for in the host's.
    dnsPolicy: system ? "Default" : "ClusterFirst",
    ...(hasAccount && { serviceAccountName: accountName(record) }),
    ...placementOf(record, facts),
    // A quota counts the largest of them, and wants each to say.
    initContainers: [
      privileged(install, Object.keys(sysctls).length > 0),
      ...(seeded.length > 0 ? [seed] : []),
    ].map((each) => ({ ...each, resources })),
    containers: [{ ...privileged(main, system), resources }],
    volumes: [
      { name: SHARED_MOUNT.name, emptyDir: {} },
      ...named.map(({ mount, name }) => ({ name, ...volumeOf(mount) })),
    ],
  };
  const annotations = {
    [RECORD]: JSON.stringify(record),
    ...(hasAccount && { [FACTS]: JSON.stringify(facts) }),
  };
  const metadata = { name: objectName(record.name), namespace, labels: podLabels(record), annotations };
  return { apiVersion: "v1", kind: "Pod", metadata, spec };
}

/** It has the kubelet fetch the image, and then fails to start. */
export function probeSpec(image: string): k8s.V1PodSpec {
  return { ...BARE, containers: [container(MAIN, image, [`${SHARED}/absent`])] };
}

export function serviceSpec({ id, ports = [] }: ContainerRecord, clusterIP?: string): k8s.V1ServiceSpec {
  return {
    type: "NodePort",
    clusterIP,
    ipFamilies: ["IPv4"],
    selector: { [CONTAINER_ID]: id },
    ports: ports.map(({ containerPort: port, protocol, hostPort: nodePort }) => ({
      name: `${protocol}-${port}`,
      protocol: protocol.toUpperCase(),
      port,
      nodePort,
    })),
  };
}

export const CLAIM_SPEC: k8s.V1PersistentVolumeClaimSpec = {
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage: CLAIM_SIZE } },
};
