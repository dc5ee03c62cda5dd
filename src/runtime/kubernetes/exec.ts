import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { WebSocket, type ClientOptions } from "ws";
import { abortable, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { objectPath } from "../../kube/client.js";
import { PODS, type Pod } from "../../kube/pods.js";
import { statusError, statusMessage } from "../../kube/transport.js";
import type { ExecRequest, ExecResult } from "../types.js";
import type { Host } from "./host.js";
import { MAIN } from "./record.js";

/** The first that can end the input. API servers speak it from 1.30. */
const PROTOCOL = "v5.channel.k8s.io";
const CHANNEL = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 };
const PIECE_BYTES = 2 ** 18;

interface ExecStatus {
  status?: string;
  message?: string;
  details?: { causes?: { reason?: string; message?: string }[] };
}

function exitCodeIn(printed: string, pod: string): number {
  const { status, message, details } = JSON.parse(printed || "{}") as ExecStatus;
  const code = details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  if (status === "Success" || code) return Number(code ?? 0);
  throw new CapdError("EngineError", `cannot run a command in ${pod}: ${message ?? "the connection ended"}`);
}

/** A write that fails is not reported: the socket's own end tells why. */
async function feed(socket: WebSocket, stdin: NonNullable<ExecRequest["stdin"]>): Promise<void> {
  const send = promisify((data: Buffer, done: (error?: Error) => void) => socket.send(data, done));
  const sent = (...parts: Uint8Array[]): Promise<boolean> =>
    send(Buffer.concat(parts)).then(
      () => true,
      () => false,
    );
  for await (const chunk of Buffer.isBuffer(stdin) ? [stdin] : stdin) {
    const bytes = Buffer.from(chunk);
    for (let at = 0; at < bytes.length; at += PIECE_BYTES)
      if (!(await sent(Buffer.of(CHANNEL.stdin), bytes.subarray(at, at + PIECE_BYTES)))) return;
  }
  await sent(Buffer.of(CHANNEL.close, CHANNEL.stdin));
}

/** Runs a command beside the supervisor. Its arguments reach the host's audit log. */
export async function execInPod(
  { connection }: Host,
  { metadata }: Pod,
  { argv, stdin }: ExecRequest,
  ctx: Context,
): Promise<ExecResult> {
  const query = new URLSearchParams({ container: MAIN, stdout: "1", stderr: "1", stdin: stdin ? "1" : "0" });
  for (const word of argv) query.append("command", word);
  const url = `${connection.server.replace(/\/$/, "")}${objectPath(PODS, metadata)}/exec?${query.toString()}`;
  const options = (await connection.options(ctx)) as ClientOptions;
  ctx.fence?.();
  const socket = new WebSocket(url, PROTOCOL, { ...options, perMessageDeflate: false });
  const received: Buffer[][] = [];
  const closed = new Promise<void>((resolve, reject) => {
    socket.on("message", (data: Buffer) => void (received[data[0] ?? 0] ??= []).push(data.subarray(1)));
    socket.on("open", () => stdin && void feed(socket, stdin).catch(reject));
    socket.on("unexpected-response", (_, response) => {
      const refusal = (body: string): Error =>
        statusError({ code: response.statusCode, message: statusMessage(body) });
      text(response).then(refusal).then(reject, reject);
    });
    socket.on("error", ({ message }) => {
      if (received[CHANNEL.status]) resolve();
      else reject(new CapdError("ApiUnavailable", `a command in ${metadata.name} was cut off: ${message}`));
    });
    socket.on("close", () => resolve());
  });
  try {
    await abortable(closed, ctx);
  } finally {
    socket.terminate();
  }
  const all = (channel: number): Buffer => Buffer.concat(received[channel] ?? []);
  const exitCode = exitCodeIn(all(CHANNEL.status).toString(), metadata.name);
  return { exitCode, stdout: all(CHANNEL.stdout), stderr: all(CHANNEL.stderr) };
}
