import { basename } from "node:path";
import { finding, wholeFile, type Finding } from "../catalog.js";
import type { Definition } from "../definitions.js";
import { entriesOfKind, type Contents, type Entry } from "../documents.js";
import { some, textAt } from "../values.js";
import { hasVariable } from "../variables.js";

export const CLUSTER_TEMPLATE = /^cluster-template(-.+)?\.yaml$/;
export const CLASS_FILE = /^clusterclass-(.+)\.yaml$/;

/** The files from which `clusterctl generate cluster` works. */
export function* checkTemplates(
  files: readonly Contents[],
  definitions: readonly Definition[],
  components: string,
): Generator<Finding> {
  const names = files.map(({ file }) => basename(file));
  if (!names.some((name) => CLUSTER_TEMPLATE.test(name))) {
    const message =
      "no cluster template lies beside it, so `clusterctl generate cluster` has nothing to offer";
    yield finding(
      "cluster-templates",
      wholeFile(components),
      message,
      "Add cluster-template.yaml, or cluster-template-FLAVOR.yaml.",
    );
  }
  for (const { file, entries, variables, findings } of files) {
    yield* findings;
    if (!entries) continue;
    yield* checkVersions(entries, definitions);
    for (const entry of entriesOfKind(entries, "Namespace"))
      yield finding(
        "template-namespace",
        entry,
        "a template has to assume that its namespace exists",
        "Remove the Namespace.",
      );
    const className = CLASS_FILE.exec(basename(file))?.[1];
    yield* className ? checkClass(className, file, entries, variables) : checkCluster(entries, names);
  }
}

function* checkVersions(entries: readonly Entry[], definitions: readonly Definition[]): Generator<Finding> {
  for (const entry of entries) {
    // A kind that the release does not define may be another provider's, even in the same group.
    const definition = definitions.find(({ group, kind }) => group === entry.group && kind === entry.kind);
    const served = definition?.versions.filter((version) => version.served).map(({ name }) => name);
    if (!served || served.includes(entry.version) || hasVariable(entry.version)) continue;
    const message = `the release does not serve ${entry.kind} as ${entry.version}`;
    yield finding(
      "template-version",
      entry,
      message,
      `Use a version that it serves: ${served.join(", ") || "there is none"}.`,
    );
  }
}

function* checkCluster(entries: readonly Entry[], files: readonly string[]): Generator<Finding> {
  const [first, ...placed] = entries.filter(({ namespace }) => namespace && !hasVariable(namespace));
  for (const entry of placed.filter(({ namespace }) => namespace !== first?.namespace)) {
    const message = `it is in ${entry.namespace} and ${first?.object} in ${first?.namespace}, but clusterctl puts all in one namespace`;
    yield finding("template-namespace", entry, message, "Leave the namespace out, or write ${NAMESPACE}.");
  }

  const inline = entriesOfKind(entries, "ClusterClass").map(({ name }) => name);
  for (const entry of entriesOfKind(entries, "Cluster")) {
    const name =
      textAt(entry.body, "spec", "topology", "classRef", "name") ||
      textAt(entry.body, "spec", "topology", "class");
    const wanted = `clusterclass-${name}.yaml`;
    if (!name || hasVariable(name) || inline.includes(name) || files.includes(wanted)) continue;
    const message = `the release lacks its class ${name}, so the template works only where that is installed`;
    yield finding("class-file", entry, message, `Add ${wanted}.`);
  }
}

function* checkClass(
  name: string,
  file: string,
  entries: readonly Entry[],
  variables: Contents["variables"],
): Generator<Finding> {
  if (
    !entriesOfKind(entries, "ClusterClass").some((entry) => entry.name === name || hasVariable(entry.name))
  ) {
    const message = `clusterctl looks here for the ClusterClass ${name}, which is not in it`;
    yield finding(
      "class-file",
      wholeFile(file),
      message,
      "Name the file after its class: clusterclass-NAME.yaml.",
    );
  }
  const placed = entries.filter(({ namespace }) => namespace);
  if (placed[0]) {
    const message = `a namespace is set on ${some(placed.map(({ kind, name }) => `${kind}/${name}`))}`;
    yield finding("class-namespace", placed[0], message, "Leave namespaces out of a class's file.");
  }
  const [line] = variables.values();
  if (line) {
    const message = `a class is shared by clusters, and this one depends on ${some([...variables.keys()])}`;
    yield finding(
      "class-variables",
      { file, line },
      message,
      "Use the ClusterClass's own variables and patches.",
    );
  }
}
