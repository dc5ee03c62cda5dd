import { isDeepStrictEqual } from "node:util";
import { deprecatedStatus } from "../api/conversion.js";
import type { Cluster } from "../api/core.js";
import { roleOf } from "../api/kinds.js";
import { CORE, ENGINE_UNAVAILABLE, OBJECT_FORMAT, OURS, STUCK_REASON } from "../api/names.js";
import { timestamp } from "../base/clock.js";
import type { Context } from "../base/context.js";
import { explain, type CapdError, type ErrorCode } from "../base/errors.js";
import { isDeleting, resourceOf, type KubeObject } from "../base/objects.js";
import {
  conditionOf,
  faulted,
  met,
  readyFrom,
  unmet,
  withConditions,
  type ConditionUpdate,
  type WithConditions,
} from "../kube/conditions.js";
import { recordEvent } from "../kube/events.js";
import type { Environment } from "./environment.js";
import type { Progress } from "./operations.js";

/** What Cluster API's contract asks of every kind, and the writes that all controllers make alike. */

export function isWatched({ settings: { watchFilter } }: Environment, object: KubeObject): boolean {
  return !watchFilter || object.metadata.labels?.[CORE.watchFilter] === watchFilter;
}

export function isPaused(object: KubeObject, cluster: Cluster | undefined): boolean {
  return cluster?.spec?.paused === true || CORE.paused in (object.metadata.annotations ?? {});
}

export const NOT_PAUSED = unmet("Paused", "NotPaused");

/** What an object that is not paused reports: its own conditions, and `Ready`, which sums them up unless it is given. */
export function withReady(parts: readonly ConditionUpdate[], ready = readyFrom(parts)): ConditionUpdate[] {
  return [...parts, ready, NOT_PAUSED];
}

/** What is asked first of any object. */
export interface Lifecycle {
  /** Its owners in core exist. Until they do, core is still writing to it. */
  owned: boolean;
  paused: boolean;
  deleting: boolean;
  hasFinalizer: boolean;
  /** It has the id that its containers carry. */
  hasId: boolean;
}

export function lifecycleOf(
  object: KubeObject,
  cluster: Cluster | undefined,
  finalizer: string,
  owned: boolean,
): Lifecycle {
  const hasFinalizer = object.metadata.finalizers?.includes(finalizer) ?? false;
  const hasId = OURS.id in (object.metadata.annotations ?? {});
  return { owned, paused: isPaused(object, cluster), deleting: isDeleting(object), hasFinalizer, hasId };
}

export type Skip = "ignore" | "pause";

/** Why nothing is to be done about an object, not even its deletion. */
export function skipOf({ owned, paused, deleting, hasFinalizer }: Lifecycle): Skip | undefined {
  if (deleting ? !hasFinalizer : !owned) return "ignore";
  return paused ? "pause" : undefined;
}

export async function skip(env: Environment, object: WithConditions, why: Skip, ctx: Context): Promise<void> {
  if (why === "pause") await writeStatus(env, object, { conditions: [met("Paused", "Paused")] }, ctx);
}

/** Adds the finalizer and the id in one write, which comes before any container. */
export async function claim(
  env: Environment,
  object: KubeObject,
  mark: { finalizer: string; id?: string; suffix?: string; ordinal?: number; providerID?: string },
  ctx: Context,
): Promise<void> {
  const finalizers = [...new Set([...(object.metadata.finalizers ?? []), mark.finalizer])];
  const annotations = {
    [OURS.format]: OBJECT_FORMAT,
    [OURS.id]: mark.id,
    [OURS.nameSuffix]: mark.suffix,
    [OURS.ordinal]: mark.ordinal?.toString(),
  };
  const spec = mark.providerID ? { providerID: mark.providerID } : undefined;
  await env.client.patch(resourceOf(object), object, { metadata: { finalizers, annotations }, spec }, ctx);
}

export async function release(
  env: Environment,
  object: KubeObject,
  finalizer: string,
  ctx: Context,
): Promise<void> {
  const finalizers = object.metadata.finalizers?.filter((name) => name !== finalizer);
  await env.client.patch(resourceOf(object), object, { metadata: { finalizers } }, ctx);
}

/** An operation as a condition. `message` serves while it says nothing itself. */
export function progressCondition(
  type: string,
  progress: Progress | undefined,
  reason: string,
  message: string,
): ConditionUpdate {
  return progress?.error
    ? failureCondition(type, progress.error, progress.repeating ? STUCK_REASON.keepsFailing : reason)
    : unmet(type, reason, progress?.message ?? message);
}

const REASON_OF: Partial<Record<ErrorCode, string>> = {
  ImageUnavailable: STUCK_REASON.imageUnavailable,
  BootFailed: STUCK_REASON.bootFailed,
  OutOfCapacity: STUCK_REASON.noRoom,
};

/** An operation's failure as a condition. `reason` serves for failures that have none of their own. */
export function failureCondition(type: string, error: CapdError, reason: string): ConditionUpdate {
  return faulted(
    type,
    REASON_OF[error.code] ?? (error.retryable ? reason : STUCK_REASON.invalid),
    explain(error),
  );
}

/** Unknown rather than false: the containers may well be running, and a health check should not replace them. */
export function engineCondition(type: string, error: CapdError): ConditionUpdate {
  return { ...faulted(type, ENGINE_UNAVAILABLE, explain(error)), status: "Unknown" };
}

/**
 * Writes the conditions and the other fields into the status, if that changes it, then files an Event for each
 * step that went wrong, and unless it is `quiet` for each that was completed. An undefined field is left as it is, and a null one is removed.
 */
export async function writeStatus(
  env: Environment,
  object: WithConditions,
  { conditions, ...fields }: { conditions?: readonly ConditionUpdate[] } & Record<string, unknown>,
  ctx: Context,
  { quiet = false } = {},
): Promise<void> {
  const stored: Record<string, unknown> = object.status ?? {};
  const dated = conditions && withConditions(object, conditions, timestamp(ctx.clock));
  // Through JSON, which drops undefined fields at every depth.
  const wanted = JSON.parse(
    JSON.stringify({
      ...fields,
      conditions: dated,
      deprecated: dated && roleOf(object) && deprecatedStatus(dated),
    }),
  ) as object;
  const changed = Object.entries(wanted).filter(
    ([field, value]) => !isDeepStrictEqual(value, stored[field] ?? null),
  );
  if (changed.length === 0) return;
  await env.client.patchStatus(resourceOf(object), object, Object.fromEntries(changed), ctx);

  for (const { type, status, reason, message, fault } of conditions ?? []) {
    const before = conditionOf(object, type);
    if (before?.status === status && before.reason === reason) continue;
    if (fault)
      recordEvent(env.client, object, { type: "Warning", reason, message: `${type}: ${message}` }, ctx);
    else if (status === "True" && !quiet)
      recordEvent(env.client, object, { type: "Normal", reason: type, message: `${type} is true` }, ctx);
  }
}
