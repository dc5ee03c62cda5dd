import { untilAborted, type Context } from "../../base/context.js";
import type { Login } from "../credentials.js";
import type { ContainerSpec } from "../types.js";
import { isRoot, procFile } from "./proc.js";

/** What a program in a fake container can see and do. */
export interface Process {
  readonly argv: readonly string[];
  readonly stdin: Buffer;
  readonly spec: ContainerSpec;
  readonly files: Map<string, Buffer>;
  /** Ends when the container stops. */
  readonly ctx: Context;
  readonly stdout: (data: string | Buffer) => void;
  readonly stderr: (data: string | Buffer) => void;
  /** Writes to the container's log, as its main process would. */
  readonly log: (data: string) => void;
}

/** Returns its exit code. */
export type Program = (process: Process) => number | Promise<number>;

export interface FakeImage {
  /** What a pull from the fake's `registry` has to send. */
  login?: Omit<Login, "registry">;
  /** Runs when the container has no `command`. By default it waits until the container is stopped. */
  entrypoint?: Program;
  /** By the name in `argv[0]`, beside the built-in ones. */
  programs?: Readonly<Record<string, Program>>;
}

export const idle: Program = async ({ ctx }) => {
  await untilAborted(ctx);
  return 0;
};

/** The contents of files whose mode keeps other users out. */
export const onlyForRoot = new WeakSet<Buffer>();

/** In every fake image: enough for the contract suite. */
export const BUILT_IN: Readonly<Record<string, Program>> = {
  sleep: idle,
  false: () => 1,
  echo(process) {
    process.stdout(`${process.argv.slice(1).join(" ")}\n`);
    return 0;
  },
  printenv(process) {
    const value = process.spec.env?.[process.argv[1] ?? ""];
    if (value !== undefined) process.stdout(`${value}\n`);
    return value === undefined ? 1 : 0;
  },
  cat(process) {
    let exitCode = 0;
    for (const path of process.argv.length > 1 ? process.argv.slice(1) : ["-"]) {
      const file = path === "-" ? process.stdin : process.files.get(path);
      const denied = file && onlyForRoot.has(file) && !isRoot(process.spec);
      const content = denied ? undefined : (file ?? procFile(process.spec, path));
      if (content !== undefined) process.stdout(content);
      else process.stderr(`cat: ${path}: ${denied ? "Permission denied" : "No such file or directory"}\n`);
      if (content === undefined) exitCode = 1;
    }
    return exitCode;
  },
};
