import type { V1NodeSelectorTerm, V1PodSpec } from "@kubernetes/client-node";
import type { Json } from "../base/objects.js";
import { SIMULATED } from "./names.js";

export type Steerable = Json<Pick<V1PodSpec, "affinity">>;

const NOT_SIMULATED = { key: SIMULATED, operator: "DoesNotExist" };

/** A merge patch that keeps a Pod off simulated Nodes and changes nothing else, or undefined if none is needed. */
export function steeredAway({ affinity }: Steerable): Steerable | undefined {
  const stored = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const admits = ({ matchExpressions = [], matchFields = [] }: V1NodeSelectorTerm): boolean =>
    // An empty term matches no Node, and with our expression would match every real one.
    matchExpressions.length + matchFields.length > 0 &&
    !matchExpressions.some(({ key, operator }) => key === SIMULATED && operator === NOT_SIMULATED.operator);
  if (stored && !stored.some(admits)) return undefined;
  // Terms are alternatives, so each needs the expression.
  const nodeSelectorTerms = stored?.map((term) =>
    admits(term) ? { ...term, matchExpressions: [...(term.matchExpressions ?? []), NOT_SIMULATED] } : term,
  ) ?? [{ matchExpressions: [NOT_SIMULATED] }];
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  };
}
