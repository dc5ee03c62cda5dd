import { finding, type Finding } from "../catalog.js";
import type { Entry } from "../documents.js";
import { at, listAt, textAt } from "../values.js";
import { hasVariable } from "../variables.js";

const INJECT_CA = "cert-manager.io/inject-ca-from";
const INJECTED = /^(CustomResourceDefinition|(Mutating|Validating)WebhookConfiguration)$/;

/** What every cluster has. */
const BUILT_IN = /^(ServiceAccount\/default|ClusterRole\/(system:.*|cluster-admin|admin|edit|view))$/;

/** A components file has to hold all that it needs. Secrets are left out: users often supply those. */
export function* checkReferences(entries: readonly Entry[]): Generator<Finding> {
  const present = new Set(entries.map(({ object }) => object));
  for (const entry of entries) {
    const wanted = referencesOf(entry);
    const source = at(entry.body, "metadata", "annotations", INJECT_CA);
    if (typeof source === "string" && INJECTED.test(entry.kind) && !hasVariable(source)) {
      const [, name, ...rest] = source.split("/");
      if (name && rest.length === 0) wanted.push(["Certificate", name]);
      else
        yield finding(
          "ca-injection",
          entry,
          `clusterctl refuses ${JSON.stringify(source)} as its ${INJECT_CA}`,
          "Write NAMESPACE/CERTIFICATE.",
        );
    }
    for (const object of new Set(wanted.filter(([, name]) => name).map((parts) => parts.join("/")))) {
      if (present.has(object) || BUILT_IN.test(object) || hasVariable(object)) continue;
      yield finding(
        "reference",
        entry,
        `it needs ${object}, which is not in the file`,
        "Add that object, or correct the name.",
      );
    }
  }
}

function referencesOf({ kind, body }: Entry): [kind: string, name: string][] {
  const service = (webhook: unknown): [string, string] => [
    "Service",
    textAt(webhook, "clientConfig", "service", "name"),
  ];
  switch (kind) {
    case "Deployment":
      return [["ServiceAccount", textAt(body, "spec", "template", "spec", "serviceAccountName")]];
    case "RoleBinding":
    case "ClusterRoleBinding":
      return [
        [textAt(body, "roleRef", "kind"), textAt(body, "roleRef", "name")],
        ...listAt(body, "subjects")
          .filter((subject) => textAt(subject, "kind") === "ServiceAccount")
          .map((subject): [string, string] => ["ServiceAccount", textAt(subject, "name")]),
      ];
    case "MutatingWebhookConfiguration":
    case "ValidatingWebhookConfiguration":
      return listAt(body, "webhooks").map(service);
    case "CustomResourceDefinition":
      return [service(at(body, "spec", "conversion", "webhook"))];
    case "Certificate":
      return [
        [textAt(body, "spec", "issuerRef", "kind") || "Issuer", textAt(body, "spec", "issuerRef", "name")],
      ];
    default:
      return [];
  }
}
