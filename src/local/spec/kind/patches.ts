import coerce from "semver/functions/coerce.js";
import { hasCode } from "../../../base/errors.js";
import { isRecord, mergePatch } from "../../../base/objects.js";
import { parseYaml } from "../../../base/yaml.js";
import { examine } from "../issues.js";
import type { KubeadmPatch } from "../options.js";
import { kubeadmPatch } from "../kubeadm/schema.js";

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

/** `field` is where the list stands in the file, and `version` is Kubernetes'. */
export function readPatches(texts: readonly string[], field: string, version: string): PatchReading {
  const reading: PatchReading = { patches: [], faults: [], warnings: [] };
  for (const [index, text] of texts.entries()) {
    const at = `${field}[${index}]`;
    let documents: unknown[];
    try {
      documents = parseYaml(text, "line", "as-typed").map(({ value }) => value);
    } catch (error) {
      if (!hasCode(error, "InvalidInput")) throw error;
      reading.faults.push(`${at}: ${error.message.replace("line:", "line ")}`);
      continue;
    }
    const [document] = documents;
    const { kind, apiVersion } = isRecord(document) ? document : {};
    const written = apiVersionOf(kind, version);
    if (documents.length !== 1)
      reading.faults.push(`${at}: must hold one document: make each an item of its own`);
    else if (typeof apiVersion === "string" && apiVersion !== "" && apiVersion !== written)
      reading.warnings.push(
        `${at}: is skipped, as by kind: it is for ${apiVersion}, and kind writes ${written} for Kubernetes ${version}. To apply it, leave out its apiVersion`,
      );
    else {
      const current = withoutObsolete(document, (name, problem) =>
        reading.warnings.push(`${at}.${name}: ${problem}`),
      );
      const { data, faults } = examine(kubeadmPatch, current, at);
      reading.faults.push(...faults);
      if (data) reading.patches.push(data);
    }
  }
  return reading;
}
