import coerce from "semver/functions/coerce.js";
import { hasCode } from "../../../base/errors.js";
import { isRecord, mergePatch } from "../../../base/objects.js";
import { parseYaml, type Profile } from "../../../base/yaml.js";
import { examine } from "../issues.js";
import type { KubeadmPatch } from "../options.js";
import { kubeadmPatch } from "../kubeadm/schema.js";
import { asMergePatch } from "./json-patches.js";
import type { KindNode } from "./schema.js";

/** Which of a configuration's `kubeadmConfigPatches` count, and how much of each. */

export interface PatchReading {
  patches: KubeadmPatch[];
  /** Each of these lines begins with its field. */
  faults: string[];
  warnings: string[];
}

/** Fields that old guides give, with what took their place. kubeadm warns of them and goes on. */
const OBSOLETE: Record<string, string | undefined> = {
  apiServerExtraArgs: "apiServer.extraArgs",
  apiServerExtraVolumes: "apiServer.extraVolumes",
  apiServerCertSANs: "apiServer.certSANs",
  controllerManagerExtraArgs: "controllerManager.extraArgs",
  controllerManagerExtraVolumes: "controllerManager.extraVolumes",
  schedulerExtraArgs: "scheduler.extraArgs",
  schedulerExtraVolumes: "scheduler.extraVolumes",
  auditPolicy: "apiServer.extraArgs",
  apiEndpoint: undefined,
  unifiedControlPlaneImage: undefined,
  useHyperKubeImage: undefined,
  "dns.type": undefined,
};

/** That of the document that kind writes for this Kubernetes. A patch that names another matches nothing. */
function apiVersionOf(kind: unknown, version: string): string {
  if (kind === "KubeletConfiguration") return "kubelet.config.k8s.io/v1beta1";
  if (kind === "KubeProxyConfiguration") return "kubeproxy.config.k8s.io/v1alpha1";
  const minor = coerce(version)?.minor ?? Infinity;
  return `kubeadm.k8s.io/v1beta${minor < 23 ? 2 : minor < 36 ? 3 : 4}`;
}

function withoutObsolete(patch: unknown, warn: (field: string, problem: string) => void): unknown {
  if (!isRecord(patch)) return patch;
  const kept = { ...patch };
  for (const [field, successor] of Object.entries(OBSOLETE)) {
    const [outer = "", inner] = field.split(".");
    const value = kept[outer];
    if (inner ? !(isRecord(value) && inner in value) : value === undefined) continue;
    if (inner) kept[outer] = mergePatch(value, { [inner]: null });
    else delete kept[outer];
    warn(field, `is skipped, since kubeadm no longer reads it${successor ? `: use ${successor}` : ""}`);
  }
  return kept;
}

/** What the patches of the file, or of one of its nodes, are applied to. */
export interface Setting {
  /** Kubernetes'. */
  version: string;
  /** As a flag has them. */
  gates: string;
  /** Those that come before. */
  earlier: readonly KubeadmPatch[];
}

/** `holder` is where the two lists stand in the file. As in kind, the JSON Patches come second. */
export function readPatches(
  { kubeadmConfigPatches = [], kubeadmConfigPatchesJSON6902 = [] }: KindNode,
  holder: string,
  { version, gates, earlier }: Setting,
): PatchReading {
  const reading: PatchReading = { patches: [], faults: [], warnings: [] };
  const applies = (at: string, kind: unknown, apiVersion: unknown, advice: string): boolean => {
    const written = apiVersionOf(kind, version);
    if (typeof apiVersion !== "string" || apiVersion === "" || apiVersion === written) return true;
    reading.warnings.push(
      `${at}: is skipped, as by kind: it is for ${apiVersion}, and kind writes ${written} for Kubernetes ${version}. To apply it, leave out its ${advice}`,
    );
    return false;
  };
  /** `mergePatchOf` gives undefined for one that is skipped. */
  const take = (
    at: string,
    text: string,
    profile: Profile,
    mergePatchOf: (document: unknown) => unknown,
  ): void => {
    try {
      const documents = parseYaml(text, `${at}: line`, profile);
      if (documents.length !== 1)
        return void reading.faults.push(`${at}: must hold one document: make each an item of its own`);
      const patch = mergePatchOf(documents[0]?.value);
      if (patch === undefined) return;
      const current = withoutObsolete(patch, (name, problem) =>
        reading.warnings.push(`${at}.${name}: ${problem}`),
      );
      const { data, faults } = examine(kubeadmPatch, current, at);
      reading.faults.push(...faults);
      if (data) reading.patches.push(data);
    } catch (error) {
      if (!hasCode(error, "InvalidInput")) throw error;
      reading.faults.push(error.message.replace(": line:", ": line "));
    }
  };

  for (const [index, text] of kubeadmConfigPatches.entries()) {
    const at = `${holder}kubeadmConfigPatches[${index}]`;
    take(at, text, "as-typed", (document) => {
      const { kind, apiVersion } = isRecord(document) ? document : {};
      return applies(at, kind, apiVersion, "apiVersion") ? document : undefined;
    });
  }
  for (const [index, { group, version: named, kind, patch }] of kubeadmConfigPatchesJSON6902.entries()) {
    const at = `${holder}kubeadmConfigPatchesJSON6902[${index}]`;
    const listsFlags = apiVersionOf(kind, version).endsWith("v1beta4");
    const target = { kind, listsFlags, gates, earlier: [...earlier, ...reading.patches] };
    if (applies(at, kind, group ? `${group}/${named ?? ""}` : named, "group and version"))
      take(at, patch, "kubectl", (operations) => asMergePatch(operations, target, at));
  }
  return reading;
}
