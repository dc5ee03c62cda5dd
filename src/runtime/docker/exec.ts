import { once } from "node:events";
import type { Duplex } from "node:stream";
import { scope, sleep, type Context } from "../../base/context.js";
import type { Bytes } from "../../base/streams.js";
import type { ExecRequest, ExecResult } from "../types.js";
import type { DockerApi } from "./api.js";
import { demultiplex } from "./frames.js";

export async function exec(
  api: DockerApi,
  name: string,
  request: ExecRequest,
  ctx: Context,
): Promise<ExecResult> {
  const { stdin } = request;
  const { id } = await api.container(name, ctx).exec({
    Cmd: [...request.argv],
    AttachStdin: stdin !== undefined,
    AttachStdout: true,
    AttachStderr: true,
  });

  using session = scope(ctx);
  const socket = await api.docker(session).getExec(id).start({ hijack: true, Detach: false, Tty: false });
  // A source that fails must fail the call: the process would take the cut-off input for all of it.
  if (stdin)
    feed(socket, Buffer.isBuffer(stdin) ? [stdin] : stdin, session).catch((error) => session.abort(error));

  const pieces = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let broken: unknown;
  try {
    for await (const { stream, data } of demultiplex(socket)) pieces[stream].push(data);
  } catch (error) {
    session.signal.throwIfAborted();
    // A process that ends without reading its input breaks the connection. Its exit code says why.
    if (!stdin) throw error;
    broken = error;
  }
  const exitCode = await exitCodeOf(api, id, ctx);
  if (broken && exitCode === 0) throw broken;
  return { exitCode, stdout: Buffer.concat(pieces.stdout), stderr: Buffer.concat(pieces.stderr) };
}

/** Rejects only if `input` does. */
async function feed(socket: Duplex, input: Bytes | Buffer[], ctx: Context): Promise<void> {
  for await (const chunk of input) {
    if (!socket.writable) return;
    if (!socket.write(chunk)) await once(socket, "drain", { signal: ctx.signal }).catch(() => undefined);
  }
  socket.end();
}

/** The output can end a moment before the engine has recorded the exit. */
async function exitCodeOf(api: DockerApi, id: string, ctx: Context): Promise<number> {
  for (let delay = 2; ; delay = Math.min(delay * 2, 500)) {
    const { Running, ExitCode } = await api.docker(ctx).getExec(id).inspect();
    if (!Running && ExitCode !== null) return ExitCode;
    await sleep(delay, ctx);
  }
}
