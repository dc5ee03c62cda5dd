import { Readable } from "node:stream";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { lines, type Bytes } from "../../base/streams.js";
import { lastLines } from "../../base/text.js";
import { objectPath } from "../../kube/client.js";
import { PODS, type Pod } from "../../kube/pods.js";
import { checkPath, packFiles } from "../archive.js";
import type { EngineInfo, ExecRequest, ExecResult, FileEntry, LogOptions } from "../types.js";
import { execInPod } from "./exec.js";
import type { Host } from "./host.js";
import { bootContainer } from "./manifest.js";
import { bootName, bootOf, bootsOf, lossOf, type Boot, type OurPod } from "./record.js";
import * as supervisor from "./supervisor.js";
import { awaitPod } from "./wait.js";

/** What is done in a container that exists. */

function requireHeld({ pod, record }: OurPod): void {
  const loss = lossOf(pod);
  if (loss) throw new CapdError("NotFound", `the container ${record.name} is lost: ${loss}`);
}

function runningBoot(pod: Pod): Boot | undefined {
  const boot = bootOf(pod);
  return boot?.exitCode === undefined && !lossOf(pod) ? boot : undefined;
}

/** Two that start it at once add the same boot. */
export async function start(host: Host, found: OurPod, ctx: Context): Promise<void> {
  requireHeld(found);
  const { pod } = found;
  const last = bootsOf(pod).at(-1);
  const number = last && last.exitCode === undefined ? last.number : (last?.number ?? 0) + 1;
  if (number !== last?.number) {
    const path = `${objectPath(PODS, pod.metadata)}/ephemeralcontainers`;
    const body = { spec: { ephemeralContainers: [bootContainer(number)] } };
    const contentType = "application/strategic-merge-patch+json";
    await host.client.transport.text({ method: "PATCH", path, body, contentType }, ctx);
  }
  await awaitPod(host, pod, (latest) => (bootOf(latest)?.number ?? 0) >= number, ctx);
}

export async function stop(host: Host, { pod, record }: OurPod, ctx: Context): Promise<void> {
  const { number } = runningBoot(pod) ?? {};
  if (!number) return;
  await execInPod(host, pod, { argv: supervisor.stopCommand(record, number) }, ctx);
  await awaitPod(host, pod, (latest) => runningBoot(latest)?.number !== number, ctx);
}

export async function exec(
  host: Host,
  { pod, record }: OurPod,
  { argv, stdin }: ExecRequest,
  ctx: Context,
): Promise<ExecResult> {
  const boot = runningBoot(pod);
  const request = boot && { argv: supervisor.execCommand(record, boot.number, argv), stdin };
  const result = request && (await execInPod(host, pod, request, ctx));
  if (result && result.stderr.toString() !== supervisor.NOT_RUNNING) return result;
  throw new CapdError("NotRunning", `the container ${record.name} is not running`);
}

function failed(what: string, { stderr, exitCode }: ExecResult): CapdError {
  const reason = lastLines(stderr.toString(), 3) || `exit code ${exitCode}`;
  return new CapdError("EngineError", `cannot ${what}: ${reason}`);
}

export async function putFiles(
  host: Host,
  found: OurPod,
  files: readonly FileEntry[],
  ctx: Context,
): Promise<void> {
  const stdin = await packFiles(files, new Date(ctx.clock.now()));
  requireHeld(found);
  const result = await execInPod(host, found.pod, { argv: supervisor.UNPACK, stdin }, ctx);
  if (result.exitCode !== 0) throw failed(`write files in ${found.record.name}`, result);
}

export async function getFile(
  host: Host,
  found: OurPod,
  path: string,
  ctx: Context,
): Promise<Buffer | undefined> {
  checkPath(path);
  requireHeld(found);
  const result = await execInPod(host, found.pod, { argv: supervisor.readCommand(path) }, ctx);
  if (result.exitCode === supervisor.NO_SUCH_FILE) return undefined;
  if (result.exitCode !== 0) throw failed(`read ${path} in ${found.record.name}`, result);
  return result.stdout;
}

export async function hostSize(
  host: Host,
  { pod, record }: OurPod,
  ctx: Context,
): Promise<Pick<EngineInfo, "cpus" | "memoryBytes">> {
  const result = await execInPod(host, pod, { argv: supervisor.READ_SIZE }, ctx);
  if (result.exitCode !== 0) throw failed(`read the size of the host of ${record.name}`, result);
  const printed = result.stdout.toString();
  return {
    cpus: printed.match(/^cpu\d/gm)?.length ?? 1,
    memoryBytes: 1024 * Number(/^MemTotal: +(\d+)/m.exec(printed)?.[1]),
  };
}

export async function logs(
  { client: { transport } }: Host,
  { pod }: OurPod,
  { from, follow }: LogOptions,
  ctx: Context,
): Promise<Bytes> {
  const boot = bootOf(pod);
  if (!boot || lossOf(pod) || (from === "now" && !follow)) return Readable.from([]);
  const request = (query: Record<string, string | undefined>): Parameters<typeof transport.text>[0] => ({
    method: "GET",
    path: `${objectPath(PODS, pod.metadata)}/log`,
    query: { container: bootName(boot.number), ...query },
  });
  if (from === "boot") return transport.bytes(request({ follow: follow ? "true" : undefined }), ctx);

  // The kubelet answers before it has found the log's end, and takes a time only in whole seconds.
  const [last = ""] = (await transport.text(request({ timestamps: "true", tailLines: "1" }), ctx)).split(" ");
  const since = { follow: "true", timestamps: "true", sinceTime: last.replace(/\.\d+/, "") };
  const stamped = await transport.bytes(request(since), ctx);
  return (async function* (): Bytes {
    for await (const line of lines(stamped)) {
      const [time = ""] = line.split(" ", 1);
      if (time > last) yield Buffer.from(`${line.slice(time.length + 1)}\n`);
    }
  })();
}
