import { isRecord } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import type { KubeconfigFile } from "./file.js";

/** Whose an entry of a kubeconfig is. It is kept in the entry's extension "capd", which kubectl preserves. */
export interface Owner {
  plane: string;
  namespace: string;
  cluster: string;
}

/** A kubeconfig's lists, and the key under which an item of each has its fields. */
export const SECTIONS = { clusters: "cluster", users: "user", contexts: "context" } as const;
export type Section = keyof typeof SECTIONS;

export interface Entry {
  path: string;
  section: Section;
  index: number;
  name: string;
  fields: Record<string, unknown>;
  /** Absent unless capd made it. */
  owner?: Owner;
}

const EXTENSION = "capd";

export function ownerIn(
  plane: { id: string },
  { name, namespace }: { name: string; namespace?: string },
): Owner {
  return { plane: plane.id, namespace: namespace ?? "default", cluster: name };
}

/** Whether `owner` is there, and has every value that `wanted` gives. */
export function owns(wanted: Partial<Owner>, owner: Owner | undefined): boolean {
  const keys = ["plane", "namespace", "cluster"] as const;
  return owner !== undefined && keys.every((key) => wanted[key] === undefined || wanted[key] === owner[key]);
}

function extensionsOf(fields: Entry["fields"] = {}): Record<string, unknown>[] {
  return Array.isArray(fields.extensions) ? fields.extensions.filter(isRecord) : [];
}

/** The `extensions` of an entry of ours, with any that others have put into it. */
export function markFor({ plane, namespace, cluster }: Owner, existing: Entry | undefined): object[] {
  return [
    { name: EXTENSION, extension: { format: 1, plane, namespace, cluster } },
    ...extensionsOf(existing?.fields).filter(({ name }) => name !== EXTENSION),
  ];
}

function ownerOf(fields: Entry["fields"]): Owner | undefined {
  const mark = extensionsOf(fields).find(({ name }) => name === EXTENSION)?.extension;
  if (!isRecord(mark)) return undefined;
  return { plane: String(mark.plane), namespace: String(mark.namespace), cluster: String(mark.cluster) };
}

export function entriesOf({ path, document }: KubeconfigFile): Entry[] {
  const content = (document.toJS() ?? {}) as Partial<Record<Section, unknown[] | null>>;
  const entries = (Object.keys(SECTIONS) as Section[]).flatMap((section) =>
    (content[section] ?? []).flatMap((item, index): Entry[] => {
      if (!isRecord(item)) return [];
      const given = item[SECTIONS[section]];
      const fields = isRecord(given) ? given : {};
      return [{ path, section, index, name: String(item.name), fields, owner: ownerOf(fields) }];
    }),
  );
  return entries.map((entry) => ({ ...entry, owner: entry.owner ?? ownerByContext(entry, entries) }));
}

/**
 * An earlier release marked only the context. Its cluster and user have one of our names, which the context has
 * too, or refers to.
 */
function ownerByContext({ section, name }: Entry, entries: readonly Entry[]): Owner | undefined {
  const claims = ({ section: other, name: context, fields, owner }: Entry): boolean =>
    other === "contexts" &&
    owner !== undefined &&
    [context, fields[SECTIONS[section]]].includes(name) &&
    [`capd-${owner.cluster}`, `capd-${owner.cluster}-${digest(owner, 5)}`].includes(name) &&
    !entries.some((entry) => entry.section === section && owns(owner, entry.owner));
  return entries.find(claims)?.owner;
}
