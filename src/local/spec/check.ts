import { parseDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import type { UpRequest } from "../operations/up.js";
import { outfitOf } from "./class-settings.js";
import { checkName, versionInTag } from "./defaults.js";
import { parseShapeFlags } from "./groups/flags.js";
import type { ClusterOptions, GroupOptions } from "./options.js";
import { expandHome, withPaths } from "./paths.js";
import type { Description, GroupWish } from "./types.js";

const DEFAULT_WAIT_MS = 600_000;
/** The lists to which a flag, or an option of the library, adds. */
const ADDED = ["ports", "mounts", "caCerts", "providers", "images", "kubeadmPatches", "containerdPatches"];

/** What a file says, with what was given beside it on top. */
export function combine(file: Description, given: ClusterOptions): Description {
  const entries = Object.entries(withPaths(given, expandHome))
    .filter(([, value]) => value !== undefined)
    .map(([field, value]) => {
      const before = (file as Record<string, unknown>)[field];
      return [field, ADDED.includes(field) && before ? [before, value].flat() : value];
    });
  return { ...file, ...(Object.fromEntries(entries) as ClusterOptions) };
}

/** Reads the files that it names, and rejects whatever is wrong with it. Nothing is made. */
export async function requestOf(description: Description): Promise<UpRequest> {
  const {
    name,
    controlPlanes,
    workers,
    cni,
    providers = [],
    coreVersion,
    groups = [],
    timeouts,
  } = description;
  const twice = groups.find((group, index) => groups.findIndex((each) => each.name === group.name) < index);
  if (twice)
    throw wrong(description, `groups: ${twice.name} is there twice`, "Give each group its own name.");
  for (const [field, text] of Object.entries(timeouts ?? {}))
    if (text !== undefined && parseDuration(text) === undefined)
      throw wrong(
        description,
        `timeouts.${field}: ${JSON.stringify(text)} is not a duration`,
        "Give one such as 90s or 5m.",
      );
  return {
    name,
    version: versionOf(description),
    controlPlanes,
    workers,
    cni,
    providers,
    coreVersion,
    files: [],
    groups: groups.map((group, index) => groupWish(description, group, index)),
    outfit: await outfitOf(description),
    waitMs: parseDuration(timeouts?.ready ?? "") ?? DEFAULT_WAIT_MS,
  };
}

function wrong({ source }: Description, problem: string, remedy: string | undefined): CapdError {
  return new CapdError("InvalidInput", source ? `${source}: ${problem}` : problem, { remedy });
}

/** kubeadm has to be told the version that the image holds. */
function versionOf(description: Description): string | undefined {
  const { nodeImage, version } = description;
  if (!nodeImage) return version;
  const tagged = versionInTag(nodeImage);
  if (!tagged && !version)
    throw wrong(
      description,
      `the image ${nodeImage} has no Kubernetes version in its tag`,
      "Give the version that it holds, with --version.",
    );
  if (tagged && version && nodeImage.startsWith("kindest/node:") && version.replace(/^v/, "") !== tagged)
    throw wrong(
      description,
      `the image ${nodeImage} is not of the version ${version}`,
      "Leave out one of the two.",
    );
  return version ?? tagged;
}

function groupWish(description: Description, options: GroupOptions, index: number): GroupWish {
  const { name, cpu, labels, taints: taint, faults: fault, ...same } = options;
  const label = labels && Object.entries(labels).map((pair) => pair.join("="));
  const wish = { ...same, group: name, cpu: cpu?.toString(), label, taint, fault };
  try {
    checkName(name, "group name");
    parseShapeFlags(wish);
  } catch (error) {
    if (!(error instanceof CapdError)) throw error;
    throw wrong(description, `groups[${index}]: ${error.message.replace(/^--/, "")}`, error.remedy);
  }
  return wish;
}
