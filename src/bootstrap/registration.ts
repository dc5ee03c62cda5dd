import { isRecord } from "../base/objects.js";
import { parseYaml } from "../base/yaml.js";
import { isKubeadmConfig, toList, type NodeRegistration } from "./kubeadm.js";
import type { BootstrapPlan } from "./plan.js";

export interface Registration {
  labels: Record<string, string>;
  taints: { key: string; value?: string; effect: string }[];
  maxPods?: string;
}

interface JoinConfiguration {
  nodeRegistration?: NodeRegistration;
  controlPlane?: object;
  discovery?: { bootstrapToken?: { apiServerEndpoint?: string; token?: string } };
}

function kubeadmDocuments({ files }: BootstrapPlan): Record<string, unknown>[] {
  return files
    .filter((file) => isKubeadmConfig(file) && !file.append)
    .flatMap(({ content, path }) => parseYaml(content.toString(), path).map(({ value }) => value))
    .filter(isRecord);
}

export function joinConfigurationOf(plan: BootstrapPlan): JoinConfiguration | undefined {
  return kubeadmDocuments(plan).find(({ kind }) => kind === "JoinConfiguration");
}

/** Whether kubeadm is to start a control plane or to join one. */
export function makesControlPlane(plan: BootstrapPlan): boolean {
  return kubeadmDocuments(plan).some(
    ({ kind, controlPlane }) =>
      kind === "InitConfiguration" || (kind === "JoinConfiguration" && controlPlane),
  );
}

/** Of `init` or of `join`. */
export function kubeletArgumentsOf(plan: BootstrapPlan): ReturnType<typeof toList> {
  const config: JoinConfiguration | undefined = kubeadmDocuments(plan).find((each) => each.nodeRegistration);
  return toList(config?.nodeRegistration?.kubeletExtraArgs ?? []);
}

/** What a kubelet would register its Node with, after this plan. Nothing, if the plan is not kubeadm's. */
export function registrationOf(plan: BootstrapPlan): Registration {
  const { taints, kubeletExtraArgs = [] } = joinConfigurationOf(plan)?.nodeRegistration ?? {};
  const valuesOf = (flag: string): string[] =>
    toList(kubeletExtraArgs).flatMap(({ name, value }) => (name === flag ? [String(value)] : []));
  const pairsOf = (flag: string): [string, string][] =>
    valuesOf(flag)
      .flatMap((list) => list.split(","))
      .filter((item) => item.trim())
      .map((item) => {
        const [key = "", value = ""] = item.split("=");
        return [key.trim(), value.trim()];
      });
  const flagged = pairsOf("register-with-taints").map(([first, second]) => {
    const [text = "", effect = ""] = (second || first).split(":");
    return second ? { key: first, ...(text && { value: text }), effect } : { key: text, effect };
  });
  return {
    labels: Object.fromEntries(pairsOf("node-labels")),
    // kubeadm turns `taints` into that flag, and the user's own replaces it.
    taints: flagged.length > 0 ? flagged : (taints ?? []),
    maxPods: valuesOf("max-pods").at(-1),
  };
}
