import type { V1LabelSelector } from "@kubernetes/client-node";
import type { KubeObject } from "../base/objects.js";

/** An empty selector selects everything. */
export function selects(
  { matchLabels = {}, matchExpressions = [] }: V1LabelSelector,
  object: Pick<KubeObject, "metadata"> | undefined,
): boolean {
  const labels = new Map(Object.entries(object?.metadata.labels ?? {}));
  return (
    Object.entries(matchLabels).every(([key, value]) => labels.get(key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const listed = values.some((value) => value === labels.get(key));
      return { In: listed, NotIn: !listed, Exists: labels.has(key), DoesNotExist: !labels.has(key) }[
        operator
      ];
    })
  );
}
