import { createReadStream, renameSync, rmSync } from "node:fs";
import { chmod, mkdir, readdir, realpath, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Context } from "./context.js";
import { CapdError, hasCode, messageOf, systemCode } from "./errors.js";
import { LARGEST_TEXT, tooLarge } from "./limits.js";
import { collectUpTo } from "./streams.js";
import { randomId } from "./text.js";

export function fileError(verb: string, path: string, cause: unknown): CapdError {
  const reason = messageOf(cause).replace(/^E[A-Z]+: |, \w+( '.*)?$/gs, "");
  return new CapdError("InvalidInput", `cannot ${verb} ${path}: ${reason}`, {
    remedy: "Check the path, its permissions and the free space on its disk.",
    cause,
  });
}

/** Whether a `fileError`, or an engine's error, tells of a full disk. */
export function isDiskFull(error: unknown): boolean {
  if (hasCode(error, "EngineError"))
    return /no space left on device|disk quota exceeded/i.test(error.message);
  return error instanceof CapdError && ["ENOSPC", "EDQUOT"].includes(systemCode(error.cause) ?? "");
}

export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  let content: Buffer | undefined;
  try {
    // A pipe or a device does not tell its size.
    content = await collectUpTo(createReadStream(path), LARGEST_TEXT);
  } catch (cause) {
    if (systemCode(cause) === "ENOENT") return undefined;
    throw fileError("read", path, cause);
  }
  if (!content) throw tooLarge(path);
  return content;
}

/**
 * A reader sees the old content or the new, never a part. Missing directories are made for the owner alone. Whoever may
 * be under a lock gives `ctx`. The packages for this cannot fence the rename, and write-file-atomic renames a file that a
 * full disk has cut short.
 */
export async function writeWhole(
  path: string,
  content: string | Buffer,
  ctx?: Context,
  mode = 0o600,
): Promise<void> {
  const draft = `${path}.${randomId()}.new`;
  ctx?.fence?.();
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeFile(draft, content, { flag: "wx", mode: 0o600, flush: true });
    await chmod(draft, mode);
    ctx?.fence?.();
    renameSync(draft, path);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => undefined);
    ctx?.fence?.();
    throw fileError("write", path, cause);
  }
}

/** A file, or a directory with all that it holds. A missing one counts as removed. */
export function removeWhole(path: string, ctx: Context): void {
  ctx.fence?.();
  try {
    // In one turn with the fence.
    rmSync(path, { recursive: true, force: true });
  } catch (cause) {
    throw fileError("remove", path, cause);
  }
}

/**
 * For the new holder of a file's lock: removes what `writeWhole` had under way for earlier ones. One that was suspended
 * just past its fence then has nothing to rename, and one that was killed leaves no keys lying about.
 */
export async function removeDrafts(path: string, ctx: Context): Promise<void> {
  const real = await realpath(path).catch(() => path);
  for (const name of await readdir(dirname(real)).catch(() => []))
    if (/^(.*)\.[\da-f]{16}\.new$/.exec(name)?.[1] === basename(real))
      removeWhole(join(dirname(real), name), ctx);
}
