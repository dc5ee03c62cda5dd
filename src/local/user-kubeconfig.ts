import { existsSync } from "node:fs";
import { readlink, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isCollection, isMap, isSeq, parseDocument, type Document } from "yaml";
import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { isRecord } from "../base/objects.js";
import { digest } from "../base/text.js";
import type { Variables } from "../base/variables.js";
import { kubeconfigPaths } from "../kube/find-connection.js";
import { kubeconfigFor, type Access } from "../kube/kubeconfig.js";
import { withLock, writeWhole } from "./files.js";
import { readTextFile } from "./manifests/read.js";

/** Whose a context is. It is kept in the context's extension "capd", which kubectl preserves. */
export interface Owner {
  plane: string;
  namespace: string;
  cluster: string;
}

const SECTIONS = ["clusters", "users", "contexts"] as const;
const EXTENSION = "capd";

interface ContextEntry {
  name?: string;
  context?: { extensions?: { name?: string; extension?: Partial<Owner> }[] };
}

function contextsOf(document: Document): { name?: string; owner?: Partial<Owner> }[] {
  const contexts = (document.toJS() as { contexts?: (ContextEntry | null)[] } | null)?.contexts ?? [];
  return contexts.map((entry) => ({
    name: entry?.name,
    owner: entry?.context?.extensions?.find(({ name }) => name === EXTENSION)?.extension,
  }));
}

function matches(owner: Partial<Owner> | undefined, wanted: Partial<Owner>): boolean {
  return Object.entries(wanted).every(([key, value]) => owner?.[key as keyof Owner] === value);
}

function removeEntries(document: Document, name: string): void {
  for (const section of SECTIONS) {
    const list = document.get(section);
    if (isSeq(list)) list.items = list.items.filter((item) => !isMap(item) || item.get("name") !== name);
  }
}

/** As kubectl chooses where a new entry goes: the first file that exists, or else the last. */
function targetPath(env: Variables): string {
  const paths = kubeconfigPaths(env);
  return paths.find((path) => existsSync(path)) ?? paths.at(-1) ?? "";
}

/** Rejects now if merging would later, so that no cluster is made for nothing. */
export async function checkUserKubeconfig(env: Variables): Promise<void> {
  await read(targetPath(env));
}

/**
 * Adds the context `capd-NAME` to the user's kubeconfig and makes it the current one. If another of our
 * clusters has that name, this one gets a suffix. All other entries and comments stay.
 */
export async function mergeContext(
  env: Variables,
  owner: Owner,
  access: Access,
  ctx: Context,
): Promise<{ context: string; path: string }> {
  const path = targetPath(env);
  let context = `capd-${owner.cluster}`;
  const change = (document: Document): boolean => {
    const present = contextsOf(document);
    const taken = present.some((entry) => entry.name === context && entry.owner);
    context =
      present.find((entry) => matches(entry.owner, owner))?.name ??
      (taken ? `${context}-${digest(owner, 5)}` : context);

    const ours = kubeconfigFor(context, access);
    // The user may have set a namespace in it since.
    const kept = (document.toJS() as Partial<typeof ours> | null)?.contexts?.find(
      (entry) => entry?.name === context,
    )?.context;
    const extensions = [{ name: EXTENSION, extension: { format: 1, ...owner } }];
    const entries = {
      ...ours,
      contexts: ours.contexts.map((entry) => ({
        ...entry,
        context: { ...kept, ...entry.context, extensions },
      })),
    };
    if (!isMap(document.contents))
      document.contents = document.createNode({ apiVersion: "v1", kind: "Config" });
    removeEntries(document, context);
    for (const section of SECTIONS) {
      const list = document.get(section);
      if (!isCollection(list) || list.items.length === 0) document.set(section, document.createNode([]));
      document.addIn([section], document.createNode(entries[section][0]));
    }
    document.set("current-context", context);
    return true;
  };
  await edit(path, change, ctx);
  return { context, path };
}

/** Removes our contexts that match, with their cluster and user, from each of the user's files. */
export async function forgetContexts(
  env: Variables,
  wanted: Partial<Owner> & Pick<Owner, "plane">,
  ctx: Context,
): Promise<void> {
  const change = (document: Document): boolean => {
    const names = contextsOf(document).flatMap(({ name, owner }) =>
      name && matches(owner, wanted) ? [name] : [],
    );
    for (const name of names) removeEntries(document, name);
    if (names.includes(document.get("current-context") as string)) document.set("current-context", "");
    return names.length > 0;
  };
  for (const path of kubeconfigPaths(env).filter((candidate) => existsSync(candidate))) {
    try {
      // A first look without the lock, which a read-only file that holds nothing of ours would refuse.
      if (change(await read(path))) await edit(path, change, ctx);
    } catch (error) {
      // The cluster is gone either way.
      ctx.log.warn({ err: error }, `cannot remove the context from ${path}`);
    }
  }
}

async function read(path: string): Promise<Document> {
  const text = existsSync(path) ? (await readTextFile(path)).text : "";
  const document = parseDocument(text);
  const content: unknown = document.errors.length > 0 ? "" : (document.toJS() ?? {});
  if (isRecord(content) && SECTIONS.every((section) => Array.isArray(content[section] ?? [])))
    return document;
  const line = document.errors[0]?.linePos?.[0].line;
  throw new CapdError("InvalidInput", `${path}${line ? `:${line}` : ""}: not a valid kubeconfig`, {
    remedy: "Correct it, or point KUBECONFIG at another file. It was left as it is.",
  });
}

async function edit(path: string, change: (document: Document) => boolean, ctx: Context): Promise<void> {
  // Through a symbolic link, even one whose target is yet to be made, and not in its place.
  const linked = (): Promise<string> =>
    readlink(path).then(
      (target) => resolve(dirname(path), target),
      () => path,
    );
  const real = await realpath(path).catch(linked);
  const found = await stat(real).catch(() => undefined);
  // KUBECONFIG=/dev/null is how people ask for none.
  if (found && !found.isFile()) return;
  const work = async (): Promise<void> => {
    const document = await read(path);
    if (!change(document)) return;
    // kubectl reads a file that begins with a brace as JSON, so one that was JSON has to stay so.
    const json = isMap(document.contents) && document.contents.flow;
    const text = json
      ? `${JSON.stringify(document, undefined, 2)}\n`
      : document.toString({ lineWidth: 0, indentSeq: false });
    await writeWhole(real, text, found ? found.mode & 0o777 : undefined);
  };
  await withLock(path, work, ctx);
}
