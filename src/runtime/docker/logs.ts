import type Docker from "dockerode";
import type { Context } from "../../base/context.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import type { LogOptions } from "../types.js";
import type { DockerApi } from "./api.js";
import { demultiplex } from "./frames.js";
import { unixTime } from "./replies.js";

/** How long a process may have been printing by the time the engine notes its start. */
const START_LAG_SECONDS = 5;

export async function logs(
  api: DockerApi,
  container: Docker.ContainerInspectInfo,
  { from, follow }: LogOptions,
  ctx: Context,
): Promise<Bytes> {
  const start: Record<string, string> =
    from === "now" ? { tail: "0" } : { since: (await bootBoundary(api, container, ctx)).toFixed(6) };
  const query = { stdout: "1", stderr: "1", follow: follow ? "1" : "0", ...start };
  const body = await api.stream({ method: "GET", path: `/containers/${container.Id}/logs`, query }, ctx);
  return container.Config.Tty ? body : unframed(body);
}

/**
 * A time between the output of the boot before and this one's. `StartedAt` is too late: a process that fails at
 * once has said why by then. Once this boot has ended, only the engine's events tell when the one before did.
 */
async function bootBoundary(
  api: DockerApi,
  { Id, State }: Docker.ContainerInspectInfo,
  ctx: Context,
): Promise<number> {
  const [started, finished] = [unixTime(State.StartedAt), unixTime(State.FinishedAt)];
  if (finished === 0) return 0;
  const alive = State.Running && !State.Restarting;
  let boundary = Math.min(started, Math.max(started - START_LAG_SECONDS, alive ? finished : 0));
  const filters = JSON.stringify({ container: [Id], event: ["die"] });
  const query = { filters, since: boundary.toFixed(3), until: started.toFixed(3) };
  const events = await api.stream({ method: "GET", path: "/events", query }, ctx);
  for await (const { timeNano } of jsonLines<{ timeNano: number }>(events)) boundary = timeNano / 1e9;
  return boundary;
}

export async function* unframed(body: Bytes): Bytes {
  for await (const { data } of demultiplex(body)) yield data;
}
