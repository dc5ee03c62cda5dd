import { isDeepStrictEqual } from "node:util";
import { checkJsonPatch, withJsonPatch } from "../../../base/json-patch.js";
import { isRecord, mergePatch } from "../../../base/objects.js";
import { FLAG_FIELDS, flagsIn } from "../kubeadm/flags.js";
import { LOCAL_NAMES } from "../kubeadm/patches.js";
import type { KubeadmPatch } from "../options.js";

/** A JSON Patch of one of kind's documents, as the merge patch that has the same effect. */

type Fields = Record<string, unknown>;

/** As much of each as a patch can build on. The order of flags counts, since v1beta4 lists them. */
function documentsOfKind(gates: string): Record<string, Fields | undefined> {
  const gated = gates ? { "feature-gates": gates } : {};
  const nodeRegistration = { kubeletExtraArgs: { "node-ip": "", "provider-id": "", "node-labels": "" } };
  const evictionHard = { "nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%" };
  const featureGates = gates ? { featureGates: {} } : {};
  return {
    ClusterConfiguration: {
      apiServer: { certSANs: LOCAL_NAMES, extraArgs: { "runtime-config": "", ...gated } },
      controllerManager: { extraArgs: { ...gated, "enable-hostpath-provisioner": "true" } },
      scheduler: { extraArgs: gated },
      networking: { podSubnet: "", serviceSubnet: "" },
    },
    InitConfiguration: { nodeRegistration },
    JoinConfiguration: { nodeRegistration },
    KubeletConfiguration: {
      cgroupDriver: "systemd",
      cgroupRoot: "/kubelet",
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      evictionHard,
      ...featureGates,
    },
    KubeProxyConfiguration: {
      mode: "iptables",
      iptables: { minSyncPeriod: "1s" },
      conntrack: { maxPerCore: 0 },
      ...featureGates,
    },
  };
}

function withFlagsAs(form: "mapping" | "list", fields: Fields): Fields {
  return Object.fromEntries(
    Object.entries(fields).map(([field, value]) => {
      if (!FLAG_FIELDS.includes(field)) return [field, isRecord(value) ? withFlagsAs(form, value) : value];
      const flags = flagsIn(value);
      return [
        field,
        form === "list" ? flags.map(([name, text]) => ({ name, value: text })) : Object.fromEntries(flags),
      ];
    }),
  );
}

function difference(before: Fields, after: Fields): Fields {
  const changed = Object.keys({ ...before, ...after }).filter(
    (field) => !isDeepStrictEqual(before[field], after[field]),
  );
  return Object.fromEntries(
    changed.map((field) => {
      const [old, value] = [before[field], after[field] ?? null];
      return [field, isRecord(old) && isRecord(value) ? difference(old, value) : value];
    }),
  );
}

export interface Target {
  kind: string;
  listsFlags: boolean;
  /** The file's feature gates, as a flag has them. */
  gates: string;
  /** All that kind applies before this one. */
  earlier: readonly KubeadmPatch[];
}

/** Throws if the operations are faulty, or do not fit the document. */
export function asMergePatch(
  operations: unknown,
  { kind, listsFlags, gates, earlier }: Target,
  source: string,
): Fields {
  const patch = checkJsonPatch(operations, source);
  const base = documentsOfKind(gates)[kind];
  if (!base) return { kind };
  const before = earlier
    .filter((each) => each.kind === kind)
    .reduce<Fields>((document, each) => mergePatch(document, withFlagsAs("mapping", each)) as Fields, base);
  const after = withJsonPatch(withFlagsAs(listsFlags ? "list" : "mapping", before), patch, source);
  return { ...difference(before, withFlagsAs("mapping", after)), kind };
}
