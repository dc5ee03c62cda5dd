import { mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { fileError } from "../base/files.js";
import { lastLines } from "../base/text.js";
import { fault, type FaultAction } from "../local/operations/fault.js";
import type { ClusterName, MachineView } from "../local/operations/index.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { BRIEF_MS, type Calls } from "./calls.js";
import type { ClusterNode, ExecResult, Patience } from "./types.js";

const NOTICE_MS = 30_000;
/** Not by the engine's own copy, which does not see into /tmp and /run. */
const WRITE = 'mkdir -p "$(dirname "$1")" && (umask 077 && cat >"$1") && chmod "$2" "$1"';

export class NodeHandle implements ClusterNode {
  readonly name: string;
  readonly machine: string;
  readonly role: ClusterNode["role"];
  readonly address: string | undefined;
  readonly simulated: boolean;
  readonly #calls: Calls;
  readonly #cluster: ClusterName;
  readonly #runtime: ContainerRuntime;

  constructor(calls: Calls, runtime: ContainerRuntime, cluster: ClusterName, view: MachineView) {
    this.name = view.container ?? view.node ?? view.name;
    this.machine = view.name;
    this.role = view.role;
    this.address = view.address;
    this.simulated = view.simulated === true;
    this.#calls = calls;
    this.#cluster = cluster;
    this.#runtime = runtime;
  }

  exec(argv: readonly string[], options: Patience & { stdin?: string | Buffer } = {}): Promise<ExecResult> {
    return this.#within("exec", options, async (ctx) => {
      if (!Array.isArray(argv) || argv.length === 0)
        throw new CapdError("Usage", "exec takes a list of words", {
          remedy: 'For a line of shell, give ["sh", "-c", line].',
        });
      const stdin = options.stdin === undefined ? undefined : Buffer.from(options.stdin);
      const { exitCode, stdout, stderr } = await this.#runtime.exec(this.name, { argv, stdin }, ctx);
      return { exitCode, stdout: stdout.toString(), stderr: stderr.toString() };
    });
  }

  writeFile(
    path: string,
    content: string | Buffer,
    options: Patience & { mode?: number } = {},
  ): Promise<void> {
    return this.#within("writeFile", options, (ctx) =>
      this.#write(path, Buffer.from(content), options.mode ?? 0o644, ctx),
    );
  }

  readFile(path: string, options: Patience = {}): Promise<Buffer> {
    return this.#within("readFile", options, async (ctx) => {
      const { exitCode, stdout, stderr } = await this.#runtime.exec(
        this.name,
        { argv: ["cat", absolute(path)] },
        ctx,
      );
      if (exitCode === 0) return stdout;
      throw new CapdError(
        "NotFound",
        `cannot read ${path} in ${this.name}: ${lastLines(stderr.toString(), 1)}`,
        { remedy: "Give the path of a file." },
      );
    });
  }

  copyTo(hostPath: string, nodePath: string, options: Patience = {}): Promise<void> {
    const copy = async (from: string, to: string, ctx: Context): Promise<void> => {
      const unreadable = (cause: unknown): Promise<never> => Promise.reject(fileError("read", from, cause));
      const info = await stat(from).catch(unreadable);
      if (!info.isDirectory())
        return this.#write(to, await readFile(from).catch(unreadable), info.mode & 0o777, ctx);
      for (const name of await readdir(from).catch(unreadable))
        await copy(join(from, name), posix.join(to, name), ctx);
    };
    return this.#within("copyTo", options, (ctx) => copy(hostPath, nodePath, ctx));
  }

  async copyFrom(nodePath: string, hostPath: string, options: Patience = {}): Promise<void> {
    const content = await this.readFile(nodePath, options);
    await mkdir(dirname(hostPath), { recursive: true })
      .then(() => writeFile(hostPath, content))
      .catch((cause: unknown) => Promise.reject(fileError("write", hostPath, cause)));
  }

  stop(options: Patience = {}): Promise<void> {
    return this.#fault("stop", options);
  }

  freeze(options: Patience = {}): Promise<void> {
    return this.#fault("freeze", options);
  }

  cut(options: Patience = {}): Promise<void> {
    return this.#fault("cut", options);
  }

  heal(options: Patience = {}): Promise<void> {
    return this.#fault("heal", options);
  }

  interrupt(options: Patience & { noticeMs?: number } = {}): Promise<void> {
    return this.#fault("interrupt", options);
  }

  async #fault(action: FaultAction, options: Patience & { noticeMs?: number }): Promise<void> {
    const request = {
      ...this.#cluster,
      action,
      machine: this.machine,
      noticeMs: options.noticeMs ?? NOTICE_MS,
    };
    await this.#calls.run(action, options, BRIEF_MS, (ctx, left) =>
      fault(this.#calls.session, { ...request, waitMs: left() }, ctx),
    );
  }

  async #write(path: string, stdin: Buffer, mode: number, ctx: Context): Promise<void> {
    const argv = ["sh", "-c", WRITE, "capd-write-file", absolute(path), mode.toString(8)];
    await runTask(this.#runtime, this.name, { purpose: `write ${path}`, argv, stdin }, ctx);
  }

  #within<T>(what: string, patience: Patience, work: (ctx: Context) => Promise<T>): Promise<T> {
    if (!this.simulated) return this.#calls.run(`${what} in ${this.name}`, patience, BRIEF_MS, work);
    return Promise.reject(
      new CapdError("Unsupported", `${this.name} is simulated, and has no container`, {
        remedy: "Choose a real node.",
      }),
    );
  }
}

function absolute(path: string): string {
  if (path.startsWith("/")) return path;
  throw new CapdError("Usage", `${JSON.stringify(path)} is not an absolute path`, {
    remedy: "Begin a path in a node with /.",
  });
}
