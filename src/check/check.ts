import { basename } from "node:path";
import parseVersion from "semver/functions/parse.js";
import { CapdError } from "../base/errors.js";
import { finding, wholeFile, type Finding } from "./catalog.js";
import {
  definitionsIn,
  infrastructureIn,
  type Contract,
  type Definition,
  type Infrastructure,
  type Role,
} from "./definitions.js";
import { contentsOf, type Entry } from "./documents.js";
import { COMPONENTS, METADATA, type Release } from "./release.js";
import { checkDefinition, checkName, invalidity } from "./rules/crds.js";
import { checkFields } from "./rules/fields.js";
import { checkKinds } from "./rules/kinds.js";
import { checkLabels } from "./rules/labels.js";
import { checkMetadata } from "./rules/metadata.js";
import { checkObjects } from "./rules/objects.js";
import { checkRbac } from "./rules/rbac.js";
import { checkReferences } from "./rules/references.js";
import { checkTemplates } from "./rules/templates.js";
import { checkWorkloads } from "./rules/workloads.js";
import { asWritten } from "./variables.js";

export interface Report {
  /** What was read. */
  files: string[];
  /** The kinds that were held to the contract. */
  kinds: { group: string; kind: string; role: Role; contracts: Contract[] }[];
  errors: number;
  warnings: number;
  /** In the order of `files`, and then of lines. */
  findings: Finding[];
}

/** Throws a CapdError only for components that hold no object. */
export function checkRelease(release: Release): Report {
  const { components, metadata, templates = [] } = release;
  const { file, entries, findings } = contentsOf(components);
  if (entries?.length === 0) {
    throw new CapdError("InvalidInput", `${file} holds no Kubernetes object`, {
      remedy: `Give a provider's ${COMPONENTS}, or the directory of its release.`,
      retryable: false,
    });
  }
  const definitions = definitionsIn(entries ?? []);
  const kinds = infrastructureIn(definitions);
  const files = [components, ...(metadata ? [metadata] : []), ...templates].map(({ source }) => source);
  const all = [
    ...findings,
    ...(entries ? checkComponents(entries, definitions, kinds, file) : []),
    ...checkFiles(release, definitions, kinds),
  ]
    .toSorted((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line)
    .map((found) => ({
      ...found,
      ...(found.object && { object: asWritten(found.object) }),
      message: asWritten(found.message),
      fix: asWritten(found.fix),
    }));
  const errors = all.filter(({ severity }) => severity === "error").length;
  return {
    files,
    kinds: kinds.map(({ group, kind, role, claims }) => ({
      group,
      kind,
      role,
      contracts: claims.map(({ contract }) => contract),
    })),
    errors,
    warnings: all.length - errors,
    findings: all,
  };
}

function* checkComponents(
  entries: readonly Entry[],
  definitions: readonly Definition[],
  kinds: readonly Infrastructure[],
  file: string,
): Generator<Finding> {
  for (const definition of definitions) {
    const invalid = invalidity(definition);
    yield* invalid ? [invalid] : checkName(definition);
  }
  yield* checkKinds(kinds, file);
  // An invalid CRD would break most rules at once, and bury the cause.
  const valid = kinds.filter((kind) => !invalidity(kind));
  yield* checkLabels(valid);
  for (const kind of valid) {
    yield* checkDefinition(kind);
    yield* checkFields(kind);
  }
  yield* checkRbac(valid, entries);
  yield* checkObjects(entries, file);
  yield* checkWorkloads(entries, file);
  yield* checkReferences(entries);
}

function* checkFiles(
  { components, named, metadata, templates, version = "" }: Release,
  definitions: readonly Definition[],
  kinds: readonly Infrastructure[],
): Generator<Finding> {
  const place = wholeFile(components.source);
  if (named && !/^infrastructure-components(-.+)?\.yaml$/.test(basename(components.source)))
    yield finding("file-name", place, "its name is not the usual one", `Release it as ${COMPONENTS}.`);
  if (metadata) yield* checkMetadata(metadata, kinds, parseVersion(version) ?? undefined);
  if (!templates) return;
  if (!metadata)
    yield finding(
      "metadata-file",
      place,
      `no ${METADATA} lies beside it`,
      `Add a ${METADATA} that gives the contract of each release series.`,
    );
  yield* checkTemplates(templates.map(contentsOf), definitions, components.source);
}
