import fs from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { scope, sleep, type Context } from "./context.js";
import { CapdError, messageOf, systemCode } from "./errors.js";
import { fileError, isDiskFull, removeDrafts } from "./files.js";

const STALE_LOCK_MS = 15_000;

export interface LockOptions {
  /** If the disk has no room for the lock, nobody holds it. The work then goes without, until somebody does. */
  freesSpace?: boolean;
}

/**
 * Runs `work` while holding `PATH.lock`, the name that kubectl locks too. The lock of a process that was killed or
 * suspended lapses after 15 seconds. Once it is lost, the context that `work` is given ends and fences off every write,
 * and this rejects with `LockLost`. `onWait` is called once if someone else holds it.
 */
export async function withLock<T>(
  path: string,
  work: (ctx: Context) => Promise<T>,
  ctx: Context,
  onWait?: () => void,
  { freesSpace }: LockOptions = {},
): Promise<T> {
  using held = scope(ctx);
  using directory = new LockDirectory(`${path}.lock`);
  let loss: CapdError | undefined;
  const lose = (): void => held.abort((loss ??= lostLock(path)));
  const fence = (): void => {
    ctx.fence?.();
    if (release ? directory.isLost() : fs.existsSync(`${path}.lock`)) lose();
    if (loss) throw loss;
  };
  const release = await acquire(path, { fs: directory.calls, onCompromised: lose }, ctx, onWait).catch(
    (error: unknown) => {
      // Taking it has several steps, between which we may have been suspended too.
      if (directory.isLost()) throw lostLock(path);
      if (!freesSpace || !isDiskFull(error)) throw error;
    },
  );
  try {
    const fenced = { log: ctx.log, clock: ctx.clock, signal: held.signal, fence };
    await removeDrafts(path, fenced);
    // Whatever became of the work, the loss is what the user has to hear of.
    return await work(fenced).finally(fence);
  } finally {
    if (release && !loss && !directory.isLost())
      await release().catch((err: unknown) => ctx.log.warn({ err }, `cannot release the lock on ${path}`));
  }
}

/** Whether someone is within `withLock` for this path. */
export async function isLocked(path: string): Promise<boolean> {
  const { default: lockfile } = await import("proper-lockfile");
  return lockfile.check(path, { realpath: false, stale: STALE_LOCK_MS });
}

function lostLock(path: string): CapdError {
  return new CapdError("LockLost", `this command has lost its lock on ${path}, and changes nothing more`, {
    remedy:
      "Another capd takes over the lock of one that is suspended for 15 seconds, or removes it with its cluster. Run the command again if you still need it.",
  });
}

async function acquire(
  path: string,
  options: { fs: object; onCompromised(): void },
  ctx: Context,
  onWait?: () => void,
): Promise<() => Promise<void>> {
  const { default: lockfile } = await import("proper-lockfile");
  for (let attempt = 1; ; attempt++) {
    ctx.fence?.();
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      return await lockfile.lock(path, { ...options, realpath: false, stale: STALE_LOCK_MS });
    } catch (cause) {
      if (systemCode(cause) === "ENOTDIR" && messageOf(cause).includes("rmdir")) {
        throw new CapdError("InvalidInput", `another program has left the lock ${path}.lock behind`, {
          remedy: "Remove that file.",
        });
      }
      if (systemCode(cause) !== "ELOCKED") throw fileError("lock", path, cause);
    }
    if (attempt === 1) onWait?.();
    await sleep(100, ctx);
  }
}

type Done = (error: unknown, stats?: fs.Stats) => void;

/**
 * The directory that is the lock. proper-lockfile looks at it only every few seconds, and removes whichever has its name
 * on release and on exit. So we keep ours open, which reserves its inode number, and tell it from a successor by that.
 */
class LockDirectory implements Disposable {
  readonly #path: string;
  #descriptor: number | undefined;
  #lost = false;

  constructor(path: string) {
    this.#path = path;
  }

  /** False until it has been made. */
  isLost(): boolean {
    if (this.#lost || this.#descriptor === undefined) return this.#lost;
    try {
      const ours = fs.fstatSync(this.#descriptor, { bigint: true });
      return (this.#lost = ours.ino !== fs.statSync(this.#path, { bigint: true }).ino);
    } catch {
      return (this.#lost = true);
    }
  }

  /** For proper-lockfile's option `fs`. To these, a successor's directory is not there. */
  readonly calls = {
    mkdir: (path: string, done: Done): void => {
      try {
        fs.mkdirSync(path);
        this.#descriptor = fs.openSync(path, "r");
      } catch (error) {
        return done(error);
      }
      done(null);
    },
    stat: (path: string, done: Done): void => this.#unlessLost(done, () => fs.stat(path, done)),
    utimes: (path: string, atime: Date, mtime: Date, done: Done): void =>
      this.#unlessLost(done, () => fs.utimes(path, atime, mtime, done)),
    rmdir: (path: string, done: Done): void => this.#unlessLost(done, () => fs.rmdir(path, done)),
    rmdirSync: (path: string): void => (this.isLost() ? undefined : fs.rmdirSync(path)),
  };

  #unlessLost(done: Done, call: () => void): void {
    if (this.isLost()) done(Object.assign(new Error("it was taken over"), { code: "ENOENT" }));
    else call();
  }

  [Symbol.dispose](): void {
    this.#lost = true;
    if (this.#descriptor !== undefined) fs.closeSync(this.#descriptor);
  }
}
