import { existsSync } from "node:fs";
import { isMap, isSeq, parseDocument, type Document, type YAMLMap, type YAMLSeq } from "yaml";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { digest, shellQuote } from "../../base/text.js";
import type { Variables } from "../../base/variables.js";
import { formatYaml } from "../../base/yaml.js";
import { kubeconfigPaths } from "../../kube/find-connection.js";
import { kubeconfigFor, type Access } from "../../kube/kubeconfig.js";
import { entriesOf, markFor, owns, SECTIONS, type Entry, type Owner, type Section } from "./entries.js";
import { checkWritable, editKubeconfig, readKubeconfig } from "./file.js";

/** Where a context is to go. */
export interface Destination {
  /** In place of the file that kubectl would write to. */
  path?: string;
  /** In place of `capd-NAME`. */
  context?: string;
}

export interface Merged {
  context: string;
  path: string;
}

/** Unless one is named, as kubectl chooses where a new entry goes: the first file that exists, or else the last. */
export function targetPath(env: Variables, { path }: Destination): string {
  const paths = kubeconfigPaths(env);
  return path ?? paths.find((each) => existsSync(each)) ?? paths.at(-1) ?? "";
}

/** kubectl reads all files of KUBECONFIG as one, so an entry of ours would hide one of its name in another. */
async function entriesBeside(env: Variables, path: string): Promise<Entry[]> {
  const paths = kubeconfigPaths(env);
  const others = paths.includes(path) ? paths.filter((each) => each !== path) : [];
  const read = (other: string): Promise<Entry[]> => readKubeconfig(other).then(entriesOf, () => []);
  return (await Promise.all(others.map(read))).flat();
}

function refuseTaken(entries: readonly Entry[], owner: Partial<Owner>, context: string | undefined): void {
  const holder = entries.find(
    (entry) => entry.section === "contexts" && entry.name === context && !owns(owner, entry.owner),
  );
  if (!holder) return;
  const whose = holder.owner ? `that of another cluster, ${holder.owner.cluster}` : "not one of capd's";
  throw new CapdError(
    "InvalidInput",
    `${holder.path} has a context ${holder.name} already, which is ${whose}`,
    {
      remedy: `Choose another name with --context, or free this one with \`kubectl --kubeconfig ${shellQuote(holder.path)} config delete-context ${shellQuote(holder.name)}\`.`,
    },
  );
}

/** Rejects now if merging would later, so that no cluster is made for nothing. */
export async function checkUserKubeconfig(
  env: Variables,
  owner: Partial<Owner>,
  destination: Destination,
): Promise<void> {
  const path = targetPath(env, destination);
  const entries = entriesOf(await readKubeconfig(path));
  await checkWritable(path);
  refuseTaken([...entries, ...(await entriesBeside(env, path))], owner, destination.context);
}

/**
 * Adds a context to the user's kubeconfig and makes it the current one. If `capd-NAME` is someone else's, ours
 * gets a suffix; a name that the user chose is refused instead. All other entries and comments stay.
 */
export async function mergeContext(
  env: Variables,
  owner: Owner,
  access: Access,
  ctx: Context,
  destination: Destination = {},
): Promise<Merged> {
  const path = targetPath(env, destination);
  const beside = await entriesBeside(env, path);
  let context = "";
  const change = (document: Document): boolean => {
    const present = entriesOf({ path, document });
    const ours = present.filter((entry) => owns(owner, entry.owner));
    const theirs = [...present, ...beside].filter((entry) => !owns(owner, entry.owner));
    refuseTaken(theirs, owner, destination.context);
    let free = `capd-${owner.cluster}`;
    while (theirs.some(({ name }) => name === free)) free += `-${digest(owner, 5)}`;

    const ourEntry = (section: Section, name?: string): Entry | undefined =>
      ours.find((entry) => entry.section === section && entry.name === name) ??
      ours.find((entry) => entry.section === section);
    const put = (section: Section, fields: object, wanted?: string): string => {
      const existing = ourEntry(section, wanted);
      const name = wanted ?? existing?.name ?? free;
      putEntry(document, { section, name, owner }, fields, existing);
      return name;
    };
    const fields = fieldsFor(access);
    // Those two keep their names, by which contexts that the user has made may refer to them.
    const references = { cluster: put("clusters", fields.clusters), user: put("users", fields.users) };
    context = put("contexts", references, destination.context);
    document.set("current-context", nodeOf(context));
    return true;
  };
  await editKubeconfig(path, change, ctx);
  return { context: context || (destination.context ?? `capd-${owner.cluster}`), path };
}

/** Brings the address and credentials in a file up to date. It adds nothing, and the current context stays. */
export async function refreshContext(
  path: string,
  owner: Owner,
  access: Access,
  ctx: Context,
): Promise<void> {
  const fields = fieldsFor(access);
  const change = (document: Document): boolean => {
    let changed = false;
    for (const entry of entriesOf({ path, document })) {
      if (entry.section === "contexts" || !owns(owner, entry.owner)) continue;
      const wanted = fields[entry.section];
      if (Object.entries(wanted).every(([key, value]) => entry.fields[key] === value)) continue;
      putEntry(document, { ...entry, owner }, wanted, entry);
      changed = true;
    }
    return changed;
  };
  await editIfNeeded(path, change, ctx);
}

/** Removes our contexts that match, with their cluster and user, from each of the user's files. */
export async function forgetContexts(
  env: Variables,
  wanted: Partial<Owner> & Pick<Owner, "plane">,
  ctx: Context,
): Promise<void> {
  for (const path of kubeconfigPaths(env)) await forgetContextsIn(path, wanted, ctx);
}

/** The same for one file. A failure is a warning, since the cluster is gone either way, and resolves to false. */
export async function forgetContextsIn(path: string, wanted: Partial<Owner>, ctx: Context): Promise<boolean> {
  const change = (document: Document): boolean => {
    const doomed = entriesOf({ path, document }).filter(({ owner }) => owns(wanted, owner));
    for (const { section, name, index } of doomed.toReversed()) {
      document.deleteIn([section, index]);
      if (section === "contexts" && document.get("current-context") === name)
        document.set("current-context", "");
    }
    return doomed.length > 0;
  };
  try {
    await editIfNeeded(path, change, ctx);
    return true;
  } catch (error) {
    ctx.log.warn({ err: error }, `cannot remove the context from ${path}`);
    return false;
  }
}

/** With a first look without the lock, which a read-only file that holds nothing of ours would refuse. */
async function editIfNeeded(
  path: string,
  change: (document: Document) => boolean,
  ctx: Context,
): Promise<void> {
  if (change((await readKubeconfig(path)).document)) await editKubeconfig(path, change, ctx);
}

function fieldsFor(access: Access): Record<"clusters" | "users", object> {
  const { clusters, users } = kubeconfigFor("", access);
  return { clusters: clusters[0]?.cluster ?? {}, users: users[0]?.user ?? {} };
}

/** kubectl reads YAML 1.1, where a name such as `no` needs quotes. */
function nodeOf(value: unknown): unknown {
  return parseDocument(formatYaml(value)).contents;
}

/** kubectl refuses these beside the data that we embed. */
const SUPERSEDED = ["insecure-skip-tls-verify", "certificate-authority", "client-certificate", "client-key"];

/** What the user has set in `existing` since, such as a namespace or a proxy, stays. */
function putEntry(
  document: Document,
  { section, name, owner }: { section: Section; name: string; owner: Owner },
  fields: object,
  existing: Entry | undefined,
): void {
  const kept = Object.entries(existing?.fields ?? {}).filter(([key]) => !SUPERSEDED.includes(key));
  const content = { ...Object.fromEntries(kept), ...fields, extensions: markFor(owner, existing) };
  const node = nodeOf({ name, [SECTIONS[section]]: content });
  if (!isMap(document.contents)) document.contents = nodeOf({ apiVersion: "v1", kind: "Config" }) as YAMLMap;
  const list = document.get(section);
  if (!isSeq(list) || list.items.length === 0) document.set(section, document.createNode([]));
  const { items } = document.get(section) as YAMLSeq;
  items[existing?.index ?? items.length] = node;
}
