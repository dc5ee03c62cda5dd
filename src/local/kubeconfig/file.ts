import { constants, existsSync } from "node:fs";
import { access, readlink, realpath, stat } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isMap, parseDocument, type Document } from "yaml";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { isRecord } from "../../base/objects.js";
import { fileError, removeWhole, writeWhole } from "../../base/files.js";
import { withLock } from "../../base/lock.js";
import { readTextFile } from "../../base/text-files.js";

/** A kubeconfig of the user's, with its comments. */
export interface KubeconfigFile {
  path: string;
  document: Document;
}

const LISTS = ["clusters", "users", "contexts"];

/** A file that is not there counts as empty. */
export async function readKubeconfig(path: string): Promise<KubeconfigFile> {
  const text = existsSync(path) ? (await readTextFile(path)).text : "";
  const document = parseDocument(text);
  const content: unknown = document.errors.length > 0 ? "" : (document.toJS() ?? {});
  if (isRecord(content) && LISTS.every((list) => Array.isArray(content[list] ?? [])))
    return { path, document };
  const line = document.errors[0]?.linePos?.[0].line;
  throw new CapdError("InvalidInput", `${path}${line ? `:${line}` : ""}: not a valid kubeconfig`, {
    remedy: "Correct it, or name another file with --kubeconfig or KUBECONFIG. It was left as it is.",
  });
}

/** Through a symbolic link, even one whose target is yet to be made. */
function realPathOf(path: string): Promise<string> {
  const linked = (): Promise<string> =>
    readlink(path).then(
      (target) => resolve(dirname(path), target),
      () => resolve(path),
    );
  return realpath(path).catch(linked);
}

/** Such as a directory or a device. KUBECONFIG=/dev/null is how people ask for none. */
export async function isNoFile(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() === false;
}

/** A file is replaced and not written to, so it is its directory that counts, or the nearest that exists. */
export async function checkWritable(path: string): Promise<void> {
  if (await isNoFile(path)) return;
  let directory = dirname(await realPathOf(path));
  while (!existsSync(directory)) directory = dirname(directory);
  // The slash makes it fail for a file.
  await access(`${directory}/`, constants.W_OK).catch((cause: unknown) => {
    throw new CapdError("InvalidInput", fileError("write", path, cause).message, {
      remedy:
        "Check the path and its permissions, name another file with --kubeconfig, or give --no-kubeconfig.",
      cause,
    });
  });
}

/** Under kubectl's lock. `change` says whether there is anything to write. */
export async function editKubeconfig(
  path: string,
  change: (document: Document) => boolean,
  ctx: Context,
): Promise<void> {
  if (await isNoFile(path)) return;
  const work = async (ctx: Context): Promise<void> => {
    const { document } = await readKubeconfig(path);
    if (!change(document)) return;
    // kubectl reads a file that begins with a brace as JSON, so one that was JSON has to stay so.
    const json = isMap(document.contents) && document.contents.flow;
    const text = json
      ? `${JSON.stringify(document, undefined, 2)}\n`
      : document.toString({ lineWidth: 0, indentSeq: false });
    const found = await stat(path).catch(() => undefined);
    await writeWhole(await realPathOf(path), text, ctx, found && found.mode & 0o777);
  };
  await withLock(path, work, ctx);
}

/** Removes a file that has no entry. */
export async function removeIfEmpty(path: string, ctx: Context): Promise<void> {
  if (!existsSync(path) || (await isNoFile(path))) return;
  const work = async (ctx: Context): Promise<void> => {
    const content = ((await readKubeconfig(path)).document.toJS() ?? {}) as Record<string, unknown[] | null>;
    if (LISTS.every((list) => !content[list]?.length)) removeWhole(await realPathOf(path), ctx);
  };
  await withLock(path, work, ctx);
}
