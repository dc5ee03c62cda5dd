import type Docker from "dockerode";
import type { Context } from "../../base/context.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import type { LogOptions } from "../types.js";
import { get, type Call, type DockerApi } from "./api.js";
import { demultiplex } from "./frames.js";
import { unixTime } from "./replies.js";

/** How long a process may have been printing by the time the engine notes its start. */
export const START_LAG_SECONDS = 5;

export async function logs(
  api: DockerApi,
  container: Docker.ContainerInspectInfo,
  { from, follow }: LogOptions,
  ctx: Context,
): Promise<Bytes> {
  const start: Call["query"] =
    from === "now" ? { tail: "0" } : { since: (await bootBoundary(api, container, ctx)).toFixed(6) };
  return readLog(api, container, { follow: follow ? "1" : "0", ...start }, ctx);
}

/** Unless it follows, dockerode's `logs` holds the whole log in memory, and parses one that happens to be JSON. */
export async function readLog(
  api: DockerApi,
  { Id, Config }: { Id: string; Config: { Tty: boolean } },
  query: Call["query"],
  ctx: Context,
  timeoutMs?: number,
): Promise<Bytes> {
  const call = get(`/containers/${Id}/logs`, { stdout: "1", stderr: "1", ...query });
  const body = await api.stream({ ...call, timeoutMs }, ctx);
  return Config.Tty ? body : unframed(body);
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
  const since = Math.min(started, Math.max(started - START_LAG_SECONDS, alive ? finished : 0));
  const filters = { container: [Id], event: ["die"] };
  return lastEventTime(api, { filters, since, until: started }, ctx);
}

/** `since`, if there was no such event. */
export async function lastEventTime(
  api: DockerApi,
  query: Docker.GetEventsOptions & { since: number },
  ctx: Context,
): Promise<number> {
  let time = query.since;
  const events = (await api.docker(ctx).getEvents(query)) as Bytes;
  for await (const { timeNano } of jsonLines<{ timeNano: number }>(events)) time = timeNano / 1e9;
  return time;
}

async function* unframed(body: Bytes): Bytes {
  for await (const { data } of demultiplex(body)) yield data;
}
