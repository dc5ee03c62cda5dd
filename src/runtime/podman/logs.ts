import type { Context } from "../../base/context.js";
import { collect, jsonLines, type Bytes } from "../../base/streams.js";
import { get, type DockerApi } from "../docker/api.js";
import { unframed } from "../docker/logs.js";
import { unixTime } from "../docker/replies.js";
import type { LogOptions } from "../types.js";
import type { ContainerReply } from "./replies.js";

/**
 * Podman sends not even the headers of a followed log until there is a line, so there is no telling when it has
 * begun to listen. Both ways of asking therefore start at the boot, and `now` skips what was there.
 */
export async function logs(
  api: DockerApi,
  container: ContainerReply,
  { from, follow }: LogOptions,
  ctx: Context,
): Promise<Bytes> {
  const since = (await bootBoundary(api, container, ctx)).toFixed(6);
  async function* read(following: boolean): Bytes {
    const query = { stdout: "true", stderr: "true", follow: String(following), since };
    const call = {
      ...get(`/containers/${container.Id}/logs`, query),
      ...(following && { timeoutMs: Infinity }),
    };
    const body = await api.stream(call, ctx);
    yield* container.Config.Tty ? body : unframed(body);
  }
  const past = from === "now" ? (await collect(read(false))).length : 0;
  return after(past, read(follow ?? false));
}

/** How long a process may have been printing by the time the engine notes its start. */
const START_LAG_SECONDS = 5;

/** A time between the output of the boot before and this one's. The event `init` comes just before each start. */
async function bootBoundary(api: DockerApi, { Id, State }: ContainerReply, ctx: Context): Promise<number> {
  if (unixTime(State.FinishedAt) === 0) return 0;
  let boundary = unixTime(State.StartedAt) - START_LAG_SECONDS;
  const filters = JSON.stringify({ container: [Id], event: ["init"] });
  // With an `until` that has passed, Podman stops before it has read any.
  const query = { filters, since: boundary.toFixed(3), stream: "false" };
  for await (const { timeNano } of jsonLines<{ timeNano: number }>(
    await api.stream(get("/events", query), ctx),
  ))
    boundary = timeNano / 1e9;
  return boundary;
}

async function* after(bytes: number, source: Bytes): Bytes {
  let left = bytes;
  for await (const chunk of source) {
    if (chunk.length > left) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}
