import { entriesOfKind, labelOf, type Entry } from "./documents.js";
import { fieldAt } from "./schema.js";
import { at, entriesAt, listAt, textAt } from "./values.js";

/** The contracts that Cluster API v1.14 speaks, in the order in which it prefers them. */
export const CONTRACTS = ["v1beta2", "v1beta1"] as const;
export type Contract = (typeof CONTRACTS)[number];

/** On a CRD, it tells clusterctl that no object of Cluster API's refers to the kind. */
export const UNREFERENCED = "clusterctl.cluster.x-k8s.io/skip-crd-name-preflight-check";

export interface Version {
  name: string;
  served: boolean;
  storage: boolean;
  hasStatus: boolean;
  schema: unknown;
}

/** What one contract label says. */
export interface Claim {
  contract: Contract;
  names: string[];
  /** The newest of the names, which is the one that Cluster API uses. */
  chosen: string;
  /** That version, if it is served. */
  version?: Version;
}

export interface Definition {
  entry: Entry;
  group: string;
  kind: string;
  plural: string;
  versions: Version[];
  /** The preferred contract first. */
  claims: Claim[];
  unreferenced: boolean;
}

type Part = "cluster" | "machine" | "pool";
export type Role = Part | `${Part}Template`;

/** A kind to which the contract applies. */
export interface Infrastructure extends Definition {
  role: Role;
}

export function contractLabel(contract: string): string {
  return `cluster.x-k8s.io/${contract}`;
}

export function definitionsIn(entries: readonly Entry[]): Definition[] {
  return entriesOfKind(entries, "CustomResourceDefinition").map((entry) => {
    const spec = at(entry.body, "spec");
    const versions = listAt(spec, "versions").map((version) => ({
      name: textAt(version, "name"),
      served: at(version, "served") === true,
      storage: at(version, "storage") === true,
      hasStatus: Boolean(at(version, "subresources", "status")),
      schema: at(version, "schema", "openAPIV3Schema"),
    }));
    const claims = CONTRACTS.flatMap((contract) => {
      const label = labelOf(entry, contractLabel(contract));
      if (!label) return [];
      const names = label.split("_");
      const chosen = newest(names);
      return [
        { contract, names, chosen, version: versions.find(({ name, served }) => served && name === chosen) },
      ];
    });
    return {
      entry,
      group: textAt(spec, "group"),
      kind: textAt(spec, "names", "kind"),
      plural: textAt(spec, "names", "plural"),
      versions,
      claims,
      unreferenced: at(entry.body, "metadata", "annotations", UNREFERENCED) !== undefined,
    };
  });
}

/** In Kubernetes' order: v1 is newer than v2beta1, and any version newer than a name of another form. */
export function newest(names: readonly string[]): string {
  const rank = (name: string): number => {
    const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(name) ?? [];
    return major ? (stage === "alpha" ? 1 : stage ? 2 : 3) * 1e12 + Number(major) * 1e6 + Number(minor) : 0;
  };
  return names.toSorted((a, b) => rank(b) - rank(a) || a.localeCompare(b))[0] ?? "";
}

const OTHER_PROVIDERS = /^((bootstrap|controlplane|ipam|addons|runtime|clusterctl)\..*|cluster\.x-k8s\.io)$/;

/**
 * Nothing in a CRD says what it is for, so this goes by the convention for names. A release may also bundle another
 * operator's CRDs, whose VirtualMachine is no machine of Cluster API's: those are told apart by their group.
 */
export function infrastructureIn(definitions: readonly Definition[]): Infrastructure[] {
  const candidates = definitions.filter(
    ({ group, unreferenced }) => !unreferenced && !OTHER_PROVIDERS.test(group),
  );
  const groups = new Set(candidates.filter(declaresItself).map(({ group }) => group));
  const members = candidates.filter(({ group }) => groups.size === 0 || groups.has(group));
  return members.flatMap((definition) => {
    const stem = definition.kind.replace(/Template$/, "");
    const role = roleOf(
      stem,
      sibling(members, definition, stem),
      sibling(members, definition, `${stem}Template`),
    );
    return role
      ? [{ ...definition, role: stem === definition.kind ? role : (`${role}Template` as const) }]
      : [];
  });
}

export function sibling(
  all: readonly Definition[],
  { group }: Definition,
  kind: string,
): Definition | undefined {
  return all.find((other) => other.group === group && other.kind === kind);
}

function declaresItself({ group, entry }: Definition): boolean {
  const labels = entriesAt(entry.body, "metadata", "labels");
  return /(^|\.)infrastructure\./.test(group) || labels.some(([key]) => /^cluster\.x-k8s\.io\/v\d/.test(key));
}

function roleOf(kind: string, own?: Definition, template?: Definition): Part | undefined {
  const has = (path: string): boolean =>
    own?.versions.some(({ schema }) => typeof fieldAt(schema, path) === "object") ?? false;
  if (kind.endsWith("Cluster")) return "cluster";
  if (kind.endsWith("Machine")) return "machine";
  if (kind.endsWith("MachinePool") || has("spec.providerIDList")) return "pool";
  return template && has("spec.providerID") ? "machine" : undefined;
}
