import { mkdir, readdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Context } from "../../../base/context.js";
import { CapdError, messageOf, systemCode } from "../../../base/errors.js";
import type { Redact } from "../../../base/redact.js";
import { fileError } from "../../../base/files.js";

/** A directory of collected files. `-o json` prints its fields. */
export class Report {
  readonly directory: string;
  readonly files: string[] = [];
  /** What could not be had, and why. */
  readonly missing: string[] = [];

  private constructor(directory: string) {
    this.directory = directory;
  }

  /** It makes nothing yet. */
  static async at(path: string): Promise<Report> {
    const present = await readdir(path).catch((error: unknown) => {
      if (systemCode(error) === "ENOENT") return [];
      throw fileError("use", path, error);
    });
    if (present.length === 0) return new Report(resolve(path));
    throw new CapdError("InvalidInput", `the directory ${path} is not empty`, {
      remedy: "Name a new one, so that nothing is overwritten.",
    });
  }

  /** Logs are wanted when things are broken, so a failure is noted and the rest goes on. */
  async attempt<T>(what: string, work: () => Promise<T>, ctx: Context): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      ctx.signal.throwIfAborted();
      this.missing.push(`${what}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Each of `steps` is one name, whatever it holds: some come from inside a node. */
  async add(
    steps: readonly string[],
    read: () => Promise<string | undefined>,
    redact: Redact,
    ctx: Context,
  ): Promise<void> {
    const name = steps.map((step) => step.replace(/[^\w.-]|^\./g, "_")).join("/");
    const text = await this.attempt(name, read, ctx);
    if (text === undefined) return;
    const path = join(this.directory, name);
    try {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(path, redact(text), { mode: 0o600 });
    } catch (error) {
      throw fileError("write", path, error);
    }
    this.files.push(name);
  }
}
