import { parseDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { readTextFiles } from "../../base/text-files.js";
import type { Variables } from "../../base/variables.js";
import type { Located } from "../../kube/manifests.js";
import { checkCoreVersion } from "../providers/core-version.js";
import { readProvider } from "../providers/sources.js";
import { classValuesOf } from "./class-values.js";
import { checkConflicts } from "./conflicts.js";
import { checkName, checkSize, checkVersion, versionInTag } from "./defaults.js";
import { parseShapeFlags } from "./groups/flags.js";
import { readObjects } from "./manifests.js";
import type { ClusterOptions, GroupOptions } from "./options.js";
import { expandHome, withPaths } from "./paths.js";
import { readCni } from "./pod-network.js";
import type { ClusterInput, ClusterSpec, GroupFlags } from "./types.js";

const DEFAULT_WAIT_MS = 600_000;
/** The lists to which a flag, or an option of the library, adds. */
const ADDED = ["ports", "mounts", "caCerts", "providers", "images", "kubeadmPatches", "containerdPatches"];

/** What the file at `config` says, if there is one, with what was given beside it on top. */
export async function readInput(given: ClusterInput, config?: string): Promise<ClusterInput> {
  // Its schemas take long to load.
  const file =
    config === undefined
      ? {}
      : await (await import("./config-file.js")).readConfig(config, given.stdin, given);
  const entries = Object.entries(withPaths(given, expandHome))
    .filter(([, value]) => value !== undefined)
    .map(([field, value]) => {
      const before = (file as Record<string, unknown>)[field];
      return [field, ADDED.includes(field) && before ? [before, value].flat() : value];
    });
  return { ...file, ...(Object.fromEntries(entries) as ClusterOptions) };
}

/** Reads the files that it names, and rejects whatever is wrong with it. Nothing is made. `env` fills in variables. */
export async function checkSpec(input: ClusterInput, env: Variables): Promise<ClusterSpec> {
  const { name, namespace, cni, coreVersion, providers = [], files = [], timeouts } = input;
  const { controlPlanes, workers, management, park, temporary, kubeconfig, context } = input;
  for (const [field, text] of Object.entries(timeouts ?? {}))
    if (text !== undefined && parseDuration(text) === undefined)
      throw wrong(
        input,
        `timeouts.${field}: ${JSON.stringify(text)} is not a duration`,
        "Give one such as 90s or 5m.",
      );
  const [version, groups, values] = [versionOf(input), checkGroups(input), await classValuesOf(input)];
  checkConflicts(input, values);
  checkSize(input);
  const spec = {
    name: name === undefined ? undefined : checkName(name, "cluster name"),
    namespace: namespace === undefined ? undefined : checkName(namespace, "namespace"),
    version: version === undefined ? undefined : checkVersion(version),
    cni: cni === undefined ? undefined : await readCni(cni),
    coreVersion: coreVersion === undefined ? undefined : checkCoreVersion(coreVersion),
    providers: await Promise.all(providers.map((path) => readProvider(path, env))),
    waitMs: input.waitMs ?? parseDuration(timeouts?.ready ?? "") ?? DEFAULT_WAIT_MS,
    startMs: input.waitMs,
    controlPlanes,
    workers,
    groups,
    values,
    management,
    park,
    temporary,
    kubeconfig,
    context,
  };
  if (files.length === 0) return spec;
  const texts = await readTextFiles(files, input.stdin);
  const manifestsAt = (defaultVersion?: string): Located[] => readObjects(texts, spec, env, defaultVersion);
  return { ...spec, manifests: manifestsAt(), manifestsAt };
}

export function checkGroups(input: ClusterInput): GroupFlags[] {
  const { groups = [] } = input;
  const twice = groups.find((group, index) => groups.findIndex((each) => each.name === group.name) < index);
  if (twice) throw wrong(input, `groups: ${twice.name} is there twice`, "Give each group its own name.");
  return groups.map((group, index) => groupFlags(input, group, index));
}

function wrong({ source }: ClusterInput, problem: string, remedy: string | undefined): CapdError {
  return new CapdError("InvalidInput", source ? `${source}: ${problem}` : problem, { remedy });
}

/** kubeadm has to be told the version that the image holds. */
export function versionOf(input: ClusterInput): string | undefined {
  const { nodeImage, version } = input;
  if (!nodeImage) return version;
  const tagged = versionInTag(nodeImage);
  if (!tagged && !version)
    throw wrong(
      input,
      `the image ${nodeImage} has no Kubernetes version in its tag`,
      "Give the version that it holds, with --version.",
    );
  if (tagged && version && nodeImage.startsWith("kindest/node:") && version.replace(/^v/, "") !== tagged)
    throw wrong(
      input,
      `the image ${nodeImage} is not of the version ${version}`,
      "Leave out one of the two.",
    );
  return version ?? tagged;
}

function groupFlags(input: ClusterInput, options: GroupOptions, index: number): GroupFlags {
  const { name, cpu, devices, labels, taints: taint, faults: fault, ...same } = options;
  const listed = (mapping?: object): string[] | undefined =>
    mapping && Object.entries(mapping).map((pair) => pair.join("="));
  const offered = devices && {
    devices: `${devices.driver}=${devices.count ?? 1}`,
    deviceAttribute: listed(devices.attributes),
  };
  const flags = {
    ...same,
    ...offered,
    group: name,
    cpu: cpu?.toString(),
    label: listed(labels),
    taint,
    fault,
  };
  try {
    checkName(name, "group name");
    parseShapeFlags(flags);
  } catch (error) {
    if (!(error instanceof CapdError)) throw error;
    throw wrong(input, `groups[${index}]: ${error.message.replace(/^--/, "")}`, error.remedy);
  }
  return flags;
}
