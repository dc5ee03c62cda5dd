import { once } from "node:events";
import type { Duplex } from "node:stream";
import { scope, sleep, type Context } from "../../base/context.js";
import type { Bytes } from "../../base/streams.js";
import type { ExecRequest, ExecResult } from "../types.js";
import type { DockerApi } from "./api.js";
import { demultiplex } from "./frames.js";

export async function exec(
  api: DockerApi,
  path: string,
  request: ExecRequest,
  ctx: Context,
): Promise<ExecResult> {
  const { stdin } = request;
  const json = {
    Cmd: request.argv,
    AttachStdin: stdin !== undefined,
    AttachStdout: true,
    AttachStderr: true,
  };
  const { Id } = await api.json<{ Id: string }>({ method: "POST", path: `${path}/exec`, json }, ctx);

  using session = scope(ctx);
  const start = { method: "POST", path: `/exec/${Id}/start`, json: { Detach: false, Tty: false } } as const;
  const { socket, output } = await api.attach(start, session);
  // A source that fails must fail the call: the process would take the cut-off input for all of it.
  if (stdin)
    feed(socket, Buffer.isBuffer(stdin) ? [stdin] : stdin, session).catch((error) => session.abort(error));

  const pieces = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let broken: unknown;
  try {
    for await (const { stream, data } of demultiplex(output)) pieces[stream].push(data);
  } catch (error) {
    session.signal.throwIfAborted();
    // A process that ends without reading its input breaks the connection. Its exit code says why.
    if (!stdin) throw error;
    broken = error;
  }
  const exitCode = await exitCodeOf(api, Id, ctx);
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
    const call = { method: "GET", path: `/exec/${id}/json` } as const;
    const { Running, ExitCode } = await api.json<{ Running: boolean; ExitCode: number | null }>(call, ctx);
    if (!Running && ExitCode !== null) return ExitCode;
    await sleep(delay, ctx);
  }
}
