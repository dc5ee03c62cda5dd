import { isIP } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { parseDuration } from "../base/duration.js";
import { isLabelValue, isQualifiedName } from "../base/objects.js";
import { contentFaults } from "./content-validation.js";
import {
  DEFAULT_API_PORT,
  type Backed,
  type ClusterSpec,
  type InfraMachine,
  type MachineSettings,
  type MachineSpec,
  type PoolSpec,
  type Template,
} from "./kinds.js";
import { LIVE_FAULTS, OURS } from "./names.js";
import { traitFaults } from "./node-validation.js";
import { clusterSettings, isInMemory, machineSettings, poolSettings, settingsPath } from "./settings.js";

/** What a schema cannot say of a spec. Each function gives one line for each fault, beginning with the field. */

/** The object's kind, and the path of the spec within it. */
export interface Place {
  kind: string;
  spec: string;
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

const quoted = (text: string): string => JSON.stringify(text);

function faultIf(condition: unknown, fault: string): string[] {
  return condition ? [fault] : [];
}

function backendFaults(spec: Backed<object> | undefined, place: Place): string[] {
  return faultIf(isInMemory(spec), `${place.spec}.backend.inMemory: is not supported: use backend.docker`);
}

function hostFaults(
  ports: readonly { hostPort?: number; hostIP?: string; protocol?: string }[],
  path: string,
): string[] {
  const bindings = ports.map(
    ({ hostPort, hostIP = "127.0.0.1", protocol = "TCP" }) => hostPort && `${protocol} ${hostIP} ${hostPort}`,
  );
  return ports.flatMap(({ hostIP, hostPort }, index) => [
    ...faultIf(
      hostIP && !isIP(hostIP),
      `${path}[${index}].hostIP: ${quoted(hostIP ?? "")} is not an address: give one such as 127.0.0.1 or 0.0.0.0`,
    ),
    ...faultIf(
      hostPort && bindings.indexOf(bindings[index]) < index,
      `${path}[${index}].hostPort: ${hostPort} is given twice: choose another`,
    ),
  ]);
}

function loadBalancerFaults(spec: ClusterSpec | undefined, path: string): string[] {
  const { disabled, ports = [], customHAProxyConfigTemplateRef } = clusterSettings(spec).loadBalancer ?? {};
  const api = spec?.controlPlaneEndpoint?.port ?? DEFAULT_API_PORT;
  return [
    ...faultIf(
      disabled && (ports.length > 0 || customHAProxyConfigTemplateRef?.name),
      `${path}.disabled: leaves no place for ports or a template: remove one or the other`,
    ),
    ...faultIf(
      ports.some(({ port }) => port === api),
      `${path}.ports: ${api} is the API's own port: choose another`,
    ),
    ...hostFaults(ports, `${path}.ports`),
  ];
}

function ingressFaults(spec: ClusterSpec | undefined, path: string): string[] {
  const { ingress: { enabled, ...rest } = {}, loadBalancer } = clusterSettings(spec);
  const { hostIP, hostPort, tlsHostPort } = rest;
  const fixed = [
    loadBalancer,
    ...(loadBalancer?.ports ?? []).filter(({ protocol }) => protocol !== "UDP"),
  ].map((each) => each?.hostPort);
  return [
    ...faultIf(
      enabled === undefined && Object.keys(rest).length > 0,
      `${path}.enabled: is missing: set it to true`,
    ),
    ...faultIf(
      hostIP && !isIP(hostIP),
      `${path}.hostIP: ${quoted(hostIP ?? "")} is not an address: give one such as 127.0.0.1`,
    ),
    ...[hostPort, tlsHostPort].flatMap((port, index) =>
      faultIf(
        port && [...fixed, ...(index > 0 ? [hostPort] : [])].includes(port),
        `${path}: the host port ${port} is given twice: choose another`,
      ),
    ),
  ];
}

function isEndpoint(text: string): boolean {
  return /^https?:\/\/[^\s"\\@?#]+$/.test(text) && URL.canParse(text);
}

export function clusterFaults(spec: ClusterSpec | undefined, place: Place): string[] {
  const path = settingsPath(place.kind, place.spec);
  const { failureDomains = [], network, registryMirrors = [] } = clusterSettings(spec);
  const names = failureDomains.map(({ name }) => name);
  const sorted = names.toSorted();
  return [
    ...backendFaults(spec, place),
    ...faultIf(
      !isDeepStrictEqual(names, sorted),
      `${path}.failureDomains: must be sorted by name: ${sorted.join(", ")}`,
    ),
    ...faultIf(
      network && (!/^[A-Za-z0-9][\w.-]*$/.test(network) || ["host", "none"].includes(network)),
      `${path}.network: ${quoted(network ?? "")} cannot hold nodes: name a bridge network, in letters, digits, '-', '_' and '.'`,
    ),
    ...loadBalancerFaults(spec, `${path}.loadBalancer`),
    ...ingressFaults(spec, `${path}.ingress`),
    ...contentFaults(clusterSettings(spec)).map((fault) => `${path}.${fault}`),
    ...registryMirrors.flatMap(({ registry, endpoints }, index) => [
      ...faultIf(
        !/^(\*|([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?)$/i.test(registry),
        `${path}.registryMirrors[${index}].registry: is not a host: give one such as docker.io or localhost:5000, or *`,
      ),
      // Not quoted: it may hold a password.
      ...faultIf(
        !endpoints.every(isEndpoint),
        `${path}.registryMirrors[${index}].endpoints: must be http or https URLs, with no credentials or query`,
      ),
    ]),
  ];
}

function nodeFaults(settings: MachineSettings, place: Place): string[] {
  const { bootstrapTimeout: timeout, ports = [] } = settings;
  const path = settingsPath(place.kind, place.spec);
  return [
    ...faultIf(
      timeout !== undefined && parseDuration(timeout) === undefined,
      `${path}.bootstrapTimeout: ${quoted(timeout ?? "")} is not a duration such as 90s or 5m`,
    ),
    ...hostFaults(ports, `${path}.ports`),
    ...traitFaults(settings).map((fault) => `${path}.${fault}`),
  ];
}

/** The annotations by which a fault is put on a live machine. */
export function liveFaults({ metadata, spec }: InfraMachine): string[] {
  const { [OURS.fault]: fault, [OURS.interruptAt]: deadline } = metadata.annotations ?? {};
  const path = (name: string): string => `metadata.annotations[${quoted(name)}]`;
  return [
    ...faultIf(
      fault !== undefined && !LIVE_FAULTS.some((name) => name === fault),
      `${path(OURS.fault)}: ${quoted(fault ?? "")} is no fault: use one of ${LIVE_FAULTS.join(", ")}`,
    ),
    ...faultIf(
      deadline !== undefined && (!RFC_3339.test(deadline) || Number.isNaN(Date.parse(deadline))),
      `${path(OURS.interruptAt)}: ${quoted(deadline ?? "")} is not a time such as 2030-01-31T12:00:00Z`,
    ),
    ...faultIf(
      deadline !== undefined && !machineSettings(spec).interruptible,
      `${path(OURS.interruptAt)}: needs a spot machine: set interruptible in its template`,
    ),
  ];
}

export function machineFaults(spec: MachineSpec | undefined, place: Place): string[] {
  return [...backendFaults(spec, place), ...nodeFaults(machineSettings(spec), place)];
}

export function poolFaults(spec: PoolSpec | undefined, place: Place): string[] {
  const settings = poolSettings(spec);
  return [
    ...nodeFaults(settings, place),
    // Even a pool of one has two members while it is rolled.
    ...faultIf(
      settings.ports?.some(({ hostPort }) => hostPort),
      `${settingsPath(place.kind, place.spec)}.ports: members cannot share a hostPort: leave it out, or use the cluster's loadBalancer.ports`,
    ),
  ];
}

export function metadataFaults(template: Template<unknown>): string[] {
  const { labels = {}, annotations = {} } = template.spec?.template.metadata ?? {};
  const rule = "use at most 63 letters, digits, '-', '_' and '.', and begin and end with a letter or digit";
  const check = (field: string, texts: string[], valid: (text: string) => boolean): string[] =>
    texts.flatMap((text) =>
      faultIf(!valid(text), `spec.template.metadata.${field}: ${quoted(text)} is not valid: ${rule}`),
    );
  return [
    ...check("labels", Object.keys(labels), isQualifiedName),
    ...check("labels", Object.values(labels), isLabelValue),
    ...check("annotations", Object.keys(annotations), (key) => isQualifiedName(key.toLowerCase())),
  ];
}
