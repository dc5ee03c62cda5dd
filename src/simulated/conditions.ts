import type { BuiltinCondition } from "../kube/builtins.js";

/**
 * `stored` with `wanted` written in. Others' conditions stay, one that already holds is not touched, and a date
 * moves only with a status.
 */
export function withConditions(
  stored: readonly BuiltinCondition[] = [],
  wanted: readonly BuiltinCondition[],
  now: string,
): BuiltinCondition[] {
  const conditions = new Map(stored.map((condition) => [condition.type, condition]));
  for (const condition of wanted) {
    const before = conditions.get(condition.type);
    const steady = before?.status === condition.status;
    if (steady && before.reason === condition.reason) continue;
    conditions.set(condition.type, {
      ...condition,
      lastTransitionTime: steady ? before.lastTransitionTime : now,
    });
  }
  return [...conditions.values()];
}
