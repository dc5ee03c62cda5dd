import { CORE } from "../../api/names.js";
import { finding, wholeFile, type Finding } from "../catalog.js";
import { entriesOfKind, labelOf, type Entry } from "../documents.js";
import { entriesAt, some } from "../values.js";
import { hasVariable } from "../variables.js";

/** Kinds on which a namespace means nothing. Kustomize puts one on any kind that it does not know. */
const CLUSTER_WIDE =
  /^(Cluster(Role|RoleBinding|Issuer)|CustomResourceDefinition|Namespace|APIService|PersistentVolume|CSIDriver|(Mutating|Validating)(WebhookConfiguration|AdmissionPolicy(Binding)?)|(Priority|Runtime|Storage|Ingress)Class)$/;

/** clusterctl's rules for the objects of a components file, whatever their kinds. */
export function* checkObjects(entries: readonly Entry[], file: string): Generator<Finding> {
  yield* checkNamespaces(entries, file);
  yield* checkProviderLabel(entries);

  const seen = new Map<string, Entry>();
  for (const entry of entries) {
    const key = JSON.stringify([entry.group, entry.kind, entry.name]);
    const earlier = seen.get(key);
    if (earlier)
      yield finding(
        "duplicate-object",
        entry,
        `it overwrites the one at line ${earlier.line}`,
        "Remove or rename one of them.",
      );
    else seen.set(key, entry);

    for (const field of ["labels", "annotations"]) {
      for (const [name, value] of entriesAt(entry.body, "metadata", field)) {
        if (typeof value !== "string" && value !== null)
          yield finding(
            "label-text",
            entry,
            `the value of ${name} in its ${field} is not text`,
            "Put the value in quotes.",
          );
      }
    }
  }
}

function* checkNamespaces(entries: readonly Entry[], file: string): Generator<Finding> {
  const [target, ...further] = entriesOfKind(entries, "Namespace");
  if (!target) {
    const message = "it has no Namespace, so `clusterctl init` needs --target-namespace";
    yield finding(
      "default-namespace",
      wholeFile(file),
      message,
      "Add the Namespace in which the provider is to run.",
    );
  }
  for (const entry of further)
    yield finding(
      "one-namespace",
      entry,
      "clusterctl refuses a second Namespace",
      `Keep only one, such as ${target?.name}.`,
    );

  const placed = entries.filter(
    ({ kind, namespace }) => namespace && !hasVariable(namespace) && !CLUSTER_WIDE.test(kind),
  );
  const home = target && !hasVariable(target.name) ? target.name : placed[0]?.namespace;
  for (const entry of placed.filter(({ namespace }) => namespace !== home)) {
    const message = `it is in ${entry.namespace}, and clusterctl would move it to the provider's namespace`;
    yield finding("target-namespace", entry, message, `Put it in ${home}.`);
  }
}

/** One finding for each wrong value, since one setting of the build usually labels everything. */
function* checkProviderLabel(entries: readonly Entry[]): Generator<Finding> {
  const byValue = new Map<string, Entry[]>();
  for (const entry of entries) {
    const value = labelOf(entry, CORE.provider);
    if (!byValue.get(value)?.push(entry)) byValue.set(value, [entry]);
  }
  const groups = [...byValue].toSorted(([, a], [, b]) => b.length - a.length);
  const usual = groups.find(([value]) => /^infrastructure-[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/.test(value))?.[0];
  for (const [value, members] of groups) {
    if (value === usual || !members[0]) continue;
    const objects = some(members.map(({ kind, name }) => `${kind}/${name}`));
    yield finding(
      "provider-label",
      members[0],
      `the label ${CORE.provider} is ${value || "missing"} on ${objects}`,
      `Label every object ${CORE.provider}: ${usual ?? "infrastructure-NAME"}.`,
    );
  }
}
