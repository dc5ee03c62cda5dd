import type { Condition, KubeObject } from "../base/objects.js";
import { truncate } from "../base/text.js";

export interface WithConditions extends KubeObject {
  status?: object & { conditions?: Condition[] };
}

/** A condition as a controller decides it, before it is dated. */
export interface ConditionUpdate {
  type: string;
  status: Condition["status"];
  reason: string;
  message: string;
  /** Something has gone wrong, as opposed to being under way. Its Event is then a warning. */
  fault?: boolean;
}

export function met(type: string, reason: string): ConditionUpdate {
  return { type, status: "True", reason, message: "" };
}

export function unmet(type: string, reason: string, message = ""): ConditionUpdate {
  return { type, status: "False", reason, message };
}

export function faulted(type: string, reason: string, message: string): ConditionUpdate {
  return { ...unmet(type, reason, message), fault: true };
}

export function conditionOf(object: WithConditions | undefined, type: string): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

export function isTrue(object: WithConditions | undefined, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

/** `Ready`: true when all of `parts` are, and otherwise it repeats the first that is not. */
export function readyFrom(parts: readonly ConditionUpdate[]): ConditionUpdate {
  const first = parts.find(({ status }) => status !== "True");
  return first
    ? unmet("Ready", "NotReady", `* ${first.type}: ${first.message || first.reason}`)
    : met("Ready", "Ready");
}

/** Core repeats our messages in its own conditions, whose limit is 32768 for the whole. */
const LONGEST_MESSAGE = 8000;

/** The object's conditions with `updates` written in. Others stay, and a date moves only with a status. */
export function withConditions(
  object: WithConditions,
  updates: readonly ConditionUpdate[],
  now: string,
): Condition[] {
  const conditions = new Map(
    (object.status?.conditions ?? []).map((condition) => [condition.type, condition]),
  );
  for (const { type, status, reason, message } of updates) {
    const before = conditions.get(type);
    conditions.set(type, {
      type,
      status,
      reason,
      message: truncate(message, LONGEST_MESSAGE),
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : now,
      observedGeneration: object.metadata.generation ?? 0,
    });
  }
  return [...conditions.values()];
}
