import { isDeepStrictEqual } from "node:util";
import { createPatch } from "rfc6902";
import type { ConfigFile, KubeadmConfigSpec, Machine } from "../../api/core.js";
import type { MachineSpec } from "../../api/kinds.js";
import { machineSettings, withSettings } from "../../api/settings.js";
import { isRecord, mergePatch } from "../../base/objects.js";
import type { Capabilities } from "../../runtime/types.js";

/** Which changes can be made to a machine as it runs. */

/** The specs of a machine, or of a MachineSet's templates. */
export interface Specs {
  machine: Pick<Machine["spec"], "version" | "failureDomain">;
  infra: MachineSpec;
  /** Absent if its bootstrap data does not come from a KubeadmConfig. */
  kubeadm?: KubeadmConfigSpec;
}

/** A kubelet reads these only as it registers, or they say what its Node is. */
const FIXED_ARGUMENTS = [
  "node-labels",
  "register-with-taints",
  "hostname-override",
  "provider-id",
  "node-ip",
  "cloud-provider",
  "root-dir",
  "cgroup-root",
];

function withoutEmpty(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, withoutEmpty(inner)])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The paths at which they differ, apart from what `ignored` has null for. */
function differences(current: object, desired: object, ignored: object): string[] {
  const [before = {}, after = {}] = [current, desired].map((spec) => withoutEmpty(mergePatch(spec, ignored)));
  return [...new Set(createPatch(before, after).map(({ path }) => `spec${path.replaceAll("/", ".")}`))];
}

function versionObstacles(current: Specs, desired: Specs, { keepsFiles }: Capabilities): string[] {
  const [before, after] = [machineSettings(current.infra), machineSettings(desired.infra)];
  const otherImage = before.customImage !== after.customImage;
  if (current.machine.version === desired.machine.version)
    return otherImage ? ["customImage changes, and the version does not"] : [];
  if (after.customImage && !otherImage) return ["its customImage holds one version"];
  return keepsFiles ? [] : ["this engine would lose the new programs at the node's next start"];
}

function infraObstacles(current: MachineSpec, desired: MachineSpec): string[] {
  const free = { customImage: null, preLoadImages: null, bootstrapTimeout: null };
  const fixed = (spec: MachineSpec): object =>
    withSettings(spec, (settings) => mergePatch(settings, free) as object);
  return differences(fixed(current), fixed(desired), {}).map(
    (path) => `${path} of its infrastructure changes`,
  );
}

function fileObstacles(current: readonly ConfigFile[] = [], desired: readonly ConfigFile[] = []): string[] {
  const removed = current.filter(({ path }) => !desired.some((file) => file.path === path));
  const changed = desired.filter((file) => !current.some((other) => isDeepStrictEqual(file, other)));
  const hard = changed.filter(({ path }) =>
    [...current, ...desired].some((file) => file.path === path && !isPlain(file)),
  );
  return [
    ...removed.map(({ path }) => `the file ${path} goes, and what it replaced is not known`),
    ...hard.map(({ path }) => `the file ${path} is appended to, or is a template`),
  ];
}

/** Whether writing it again gives what the bootstrap would. */
export function isPlain({ append, contentFormat = "Raw" }: ConfigFile): boolean {
  return !append && contentFormat === "Raw";
}

function kubeadmObstacles(current: KubeadmConfigSpec, desired: KubeadmConfigSpec): string[] {
  const valuesOf = ({ joinConfiguration }: KubeadmConfigSpec, wanted: string): unknown =>
    (joinConfiguration?.nodeRegistration?.kubeletExtraArgs ?? []).filter(({ name }) => name === wanted);
  const joinConfiguration = { nodeRegistration: { kubeletExtraArgs: null }, timeouts: null };
  return [
    ...fileObstacles(current.files, desired.files),
    ...FIXED_ARGUMENTS.filter(
      (name) => !isDeepStrictEqual(valuesOf(current, name), valuesOf(desired, name)),
    ).map((name) => `the kubelet's ${name} changes, which a Node keeps from its start`),
    ...differences(current, desired, { files: null, joinConfiguration }).map(
      (path) => `${path} of its KubeadmConfig changes`,
    ),
  ];
}

/** Why it has to be replaced. None if the whole change can be made in place. */
export function obstaclesTo(current: Specs, desired: Specs, capabilities: Capabilities): string[] {
  if (machineSettings(current.infra).simulated) return ["it is simulated, so a new one costs nothing"];
  if (!current.kubeadm || !desired.kubeadm) return ["it was not bootstrapped by a KubeadmConfig"];
  return [
    ...(current.machine.failureDomain === desired.machine.failureDomain
      ? []
      : ["its failure domain changes"]),
    ...versionObstacles(current, desired, capabilities),
    ...infraObstacles(current.infra, desired.infra),
    ...kubeadmObstacles(current.kubeadm, desired.kubeadm),
  ];
}
