import type { Context } from "../../base/context.js";
import { collect, type Bytes } from "../../base/streams.js";
import type { DockerApi } from "../docker/api.js";
import { lastEventTime, readLog, START_LAG_SECONDS } from "../docker/logs.js";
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
    const query = { follow: String(following), since };
    yield* await readLog(api, container, query, ctx, following ? Infinity : undefined);
  }
  const past = from === "now" ? (await collect(read(false))).length : 0;
  return after(past, read(follow ?? false));
}

/** A time between the output of the boot before and this one's. The event `init` comes just before each start. */
async function bootBoundary(api: DockerApi, { Id, State }: ContainerReply, ctx: Context): Promise<number> {
  if (unixTime(State.FinishedAt) === 0) return 0;
  const filters = { container: [Id], event: ["init"] };
  // With an `until` that has passed, Podman stops before it has read any.
  const query = { filters, since: unixTime(State.StartedAt) - START_LAG_SECONDS, stream: false };
  return lastEventTime(api, query, ctx);
}

async function* after(bytes: number, source: Bytes): Bytes {
  let left = bytes;
  for await (const chunk of source) {
    if (chunk.length > left) yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}
