import { timestamp } from "../base/clock.js";
import { uninterruptible, type Context } from "../base/context.js";
import type { KubeObject } from "../base/objects.js";
import { truncate } from "../base/text.js";
import { EVENTS } from "./builtins.js";
import type { KubeClient } from "./client.js";

export interface Occurrence {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** Logs it and files an Event on the object, without waiting. An Event that cannot be filed is dropped. */
export function recordEvent(
  client: KubeClient,
  object: KubeObject,
  occurrence: Occurrence,
  ctx: Context,
): void {
  const { type, reason, message } = occurrence;
  const { name, namespace, uid } = object.metadata;
  ctx.log[type === "Warning" ? "warn" : "info"]({ reason }, message);
  const now = timestamp(ctx.clock);
  const event = {
    metadata: { generateName: `${name.slice(0, 50).replace(/[.-]+$/, "")}-`, namespace },
    involvedObject: { apiVersion: object.apiVersion, kind: object.kind, name, namespace, uid },
    type,
    reason,
    message: truncate(message, 1024),
    source: { component: "capd" },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
  client
    .create(EVENTS, event, uninterruptible(ctx))
    .catch((error: unknown) => ctx.log.debug({ err: error }, "cannot file an Event"));
}
