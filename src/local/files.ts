import { createReadStream } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { sleep, type Context } from "../base/context.js";
import { CapdError, messageOf, systemCode } from "../base/errors.js";
import { LARGEST_TEXT, tooLarge } from "../base/limits.js";
import { collectUpTo } from "../base/streams.js";
import { randomId } from "../base/text.js";

const STALE_LOCK_MS = 15_000;

export function fileError(verb: string, path: string, cause: unknown): CapdError {
  const reason = messageOf(cause).replace(/^E[A-Z]+: |, \w+( '.*)?$/gs, "");
  return new CapdError("InvalidInput", `cannot ${verb} ${path}: ${reason}`, {
    remedy: "Check the path, its permissions and the free space on its disk.",
    cause,
  });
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

/** A reader sees the old content or the new, never a part. Missing directories are made for the owner alone. */
export async function writeWhole(path: string, content: string, mode = 0o600): Promise<void> {
  const draft = `${path}.${randomId()}.new`;
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const file = await open(draft, "wx", 0o600);
    try {
      await file.writeFile(content);
      await file.chmod(mode);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw fileError("write", path, cause);
  }
}

/**
 * Runs `work` while holding `PATH.lock`, the name that kubectl locks too. The lock of a process that was
 * killed lapses after 15 seconds. `onWait` is called once if someone else holds it.
 */
export async function withLock<T>(
  path: string,
  work: () => Promise<T>,
  ctx: Context,
  onWait?: () => void,
): Promise<T> {
  const { default: lockfile } = await import("proper-lockfile");
  const onCompromised = (error: Error): void => ctx.log.warn({ err: error }, `lost the lock on ${path}`);
  for (let attempt = 1; ; attempt++) {
    let release: () => Promise<void>;
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      release = await lockfile.lock(path, { realpath: false, stale: STALE_LOCK_MS, onCompromised });
    } catch (cause) {
      if (systemCode(cause) === "ENOTDIR" && messageOf(cause).includes("rmdir")) {
        throw new CapdError("InvalidInput", `another program has left the lock ${path}.lock behind`, {
          remedy: "Remove that file.",
        });
      }
      if (systemCode(cause) !== "ELOCKED") throw fileError("lock", path, cause);
      if (attempt === 1) onWait?.();
      await sleep(100, ctx);
      continue;
    }
    try {
      return await work();
    } finally {
      await release().catch(onCompromised);
    }
  }
}

/** Whether someone is within `withLock` for this path. */
export async function isLocked(path: string): Promise<boolean> {
  const { default: lockfile } = await import("proper-lockfile");
  return lockfile.check(path, { realpath: false, stale: STALE_LOCK_MS });
}
