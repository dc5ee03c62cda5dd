import { posix } from "node:path";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { lastLines, randomId } from "../../base/text.js";
import { checkPath } from "../archive.js";
import { SHARED } from "../pods.js";
import type { ExecRequest, ExecResult, FileEntry } from "../types.js";
import { unsupported } from "./create.js";
import type { Engine } from "./engine.js";
import { bootOf, isReady, runs, type Pod } from "./pods.js";
import { MOUNTED } from "./requests.js";

// A helper reaches a container's volumes and staged files. For any other path, the container's own `cp` has to help.

function isMounted(pod: Pod, path: string): boolean {
  return (JSON.parse(bootOf(pod)?.annotations[MOUNTED] ?? "[]") as string[]).includes(path);
}

function lacks(program: string, { record }: Pod, purpose: string): CapdError {
  return unsupported(`cannot ${purpose} in ${record.name}, whose image has no ${program}`);
}

export async function putFiles(
  engine: Engine,
  pod: Pod,
  files: readonly FileEntry[],
  ctx: Context,
): Promise<void> {
  for (const { path } of files) checkPath(path);
  const layout = await engine.layoutOf(pod, ctx);
  const onHost = files.map((file) => ({
    ...file,
    path: layout.inVolume(file.path) ?? layout.staged + file.path,
  }));
  await engine.withHelper(pod, (helper) => helper.write(onHost, ctx), ctx);
  const boot = bootOf(pod);
  if (!runs(boot)) return;
  for (const { path } of files.filter((file) => !layout.inVolume(file.path) && !isMounted(pod, file.path))) {
    const commands = [
      ["mkdir", "-p", posix.dirname(path)],
      ["cp", "-p", `${SHARED}/files${path}`, path],
    ] as const;
    for (const argv of commands) {
      const { exitCode, stderr } = await exec(engine, pod, { argv }, ctx);
      if (exitCode === 127) throw lacks(argv[0], pod, `write ${path}`);
      if (exitCode !== 0)
        throw new CapdError("EngineError", `cannot write ${path}: ${lastLines(stderr.toString(), 1)}`);
    }
  }
}

export async function getFile(
  engine: Engine,
  pod: Pod,
  path: string,
  ctx: Context,
): Promise<Buffer | undefined> {
  checkPath(path);
  const layout = await engine.layoutOf(pod, ctx);
  const read = (onHost: string): Promise<Buffer | undefined> =>
    engine.withHelper(pod, (helper) => helper.read(onHost, ctx), ctx);
  const inVolume = layout.inVolume(path);
  if (inVolume) return read(inVolume);
  const boot = bootOf(pod);
  const staged = !runs(boot) || isMounted(pod, path) ? await read(layout.staged + path) : undefined;
  if (staged) return staged;
  if (!isReady(pod)) throw new CapdError("NotRunning", `the container ${pod.record.name} is not running`);

  return withSharedFile(engine, pod, ctx, async (name) => {
    const copy = ["cp", path, `${SHARED}/${name}`];
    const exitCode = runs(boot)
      ? (await engine.exec(boot.id, copy, ctx)).exitCode
      : await engine.runOneShot(pod, name, copy, ctx);
    if (exitCode === 127) throw lacks("cp", pod, `read ${path}`);
    return exitCode === 0 ? read(`${layout.shared}/${name}`) : undefined;
  });
}

const OUTPUTS = [".out", ".err"];

/**
 * Runs its arguments with `$0` as their input, and `$0.out` and `$0.err` as their outputs. Those go through pipes,
 * since a program that opens /dev/stdout would empty a file.
 */
const WITHOUT_TERMINAL = `exit $({
  { { (exec "$@") <"$0" 3>&- 4>&-; echo $? >&4; } 2>&1 >&3 | cat >"$0.err"; } 3>&1 | cat >"$0.out"
} 4>&1)`;

/** Its input goes in as a file first. Its outputs come back as files where a terminal would merge and change them. */
export async function exec(
  engine: Engine,
  pod: Pod,
  { argv, stdin }: ExecRequest,
  ctx: Context,
): Promise<ExecResult> {
  const boot = bootOf(pod);
  if (!runs(boot)) throw new CapdError("NotRunning", `the container ${pod.record.name} is not running`);
  const terminal = pod.record.access === "system" && (await engine.host(ctx)).execsInheritTerminal;
  if (!stdin && !terminal) return engine.exec(boot.id, argv, ctx);
  const { shared } = await engine.layoutOf(pod, ctx);
  return withSharedFile(engine, pod, ctx, async (name) => {
    const input = { path: `${shared}/${name}`, content: stdin ?? "", mode: 0o644 };
    await engine.withHelper(pod, (helper) => helper.write([input], ctx), ctx);
    const script = terminal ? WITHOUT_TERMINAL : 'exec "$@" <"$0"';
    const result = await engine.exec(boot.id, ["sh", "-c", script, `${SHARED}/${name}`, ...argv], ctx);
    if (!terminal) return result;
    const [stdout, stderr] = await Promise.all(
      OUTPUTS.map((suffix) => engine.withHelper(pod, (helper) => helper.read(input.path + suffix, ctx), ctx)),
    );
    // With no files, what the terminal showed is the shell's reason.
    return { exitCode: result.exitCode, stdout: stdout ?? Buffer.alloc(0), stderr: stderr ?? result.stdout };
  });
}

/** `work` gets a new name in the container's shared directory. */
async function withSharedFile<T>(
  engine: Engine,
  pod: Pod,
  ctx: Context,
  work: (name: string) => Promise<T>,
): Promise<T> {
  const name = `transfer-${randomId()}`;
  const path = `${(await engine.layoutOf(pod, ctx)).shared}/${name}`;
  try {
    return await work(name);
  } finally {
    const whole = uninterruptible(ctx);
    const removals = ["", ...OUTPUTS].map((suffix) => ({ do: "remove" as const, path: path + suffix }));
    // At the latest it goes with the container.
    await engine
      .withHelper(pod, (helper) => helper.run(removals, whole), whole)
      .catch((error: unknown) => ctx.log.debug({ err: error, path }, "cannot remove"));
  }
}
