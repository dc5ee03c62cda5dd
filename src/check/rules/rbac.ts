import { GROUP } from "../../api/kinds.js";
import { finding, type Finding, type Rule } from "../catalog.js";
import type { Infrastructure } from "../definitions.js";
import { entriesOfKind, labelOf, type Entry } from "../documents.js";
import { listAt } from "../values.js";

const EDIT = ["get", "list", "watch", "patch", "update"];
const MANAGE = [...EDIT, "create", "delete"];

/** The controllers that touch a provider's objects. Each gains the rules of any ClusterRole with its label. */
const CONTROLLERS: readonly { rule: Rule; name: string; label: string; touches: RegExp }[] = [
  {
    rule: "core-rbac",
    name: "Cluster API's core",
    label: "cluster.x-k8s.io/aggregate-to-manager",
    touches: /./,
  },
  {
    rule: "control-plane-rbac",
    name: "the kubeadm control plane provider",
    label: "kubeadm.controlplane.cluster.x-k8s.io/aggregate-to-manager",
    touches: /^machine/,
  },
];

/** Cluster API's own roles cover the usual group. For any other, the release has to bring the rights. */
export function* checkRbac(kinds: readonly Infrastructure[], entries: readonly Entry[]): Generator<Finding> {
  for (const { rule, name, label, touches } of CONTROLLERS) {
    const grants = entriesOfKind(entries, "ClusterRole")
      .filter((role) => labelOf(role, label) === "true")
      .flatMap(({ body }) => listAt(body, "rules"))
      .filter((grant) => listAt(grant, "resourceNames").length === 0);
    for (const { entry, group, plural, role } of kinds) {
      if (group === GROUP || !touches.test(role)) continue;
      // Core copies a ClusterClass's machine and pool templates, and the control plane only clones from one.
      const copied = rule === "core-rbac" && role !== "clusterTemplate";
      const missing = (role.endsWith("Template") && !copied ? EDIT : MANAGE).filter(
        (verb) =>
          !grants.some(
            (grant) =>
              covers(grant, "apiGroups", group) &&
              covers(grant, "resources", plural) &&
              covers(grant, "verbs", verb),
          ),
      );
      if (missing.length === 0) continue;
      yield finding(
        rule,
        entry,
        `${name} may not ${missing.join(", ")} ${plural}, which are outside ${GROUP}`,
        `Grant that on ${plural} of ${group}, in a ClusterRole labelled ${label}: "true".`,
      );
    }
  }
}

function covers(grant: unknown, field: string, value: string): boolean {
  return listAt(grant, field).some((item) => item === value || item === "*");
}
