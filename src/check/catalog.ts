export type Severity = "error" | "warning";

/**
 * Every rule. An error is a "must" of Cluster API v1.14's contract, or something that its controllers or clusterctl
 * refuse. A warning is a "should", or a "must" that v1.14 does not depend on and its own Docker provider breaks.
 * Scripts branch on these names, and docs/cluster-api.md explains each.
 */
export const RULES = {
  "crd-valid": "error",
  "crd-name": "error",
  "crd-scope": "error",
  "list-kind": "error",
  "status-subresource": "warning",
  conversion: "warning",

  "infrastructure-kinds": "error",
  "usual-kinds": "warning",
  "machine-template": "error",
  "class-templates": "warning",

  "contract-label": "error",
  "contract-version": "error",
  "contract-stale": "warning",
  "contract-deprecated": "warning",

  provisioned: "error",
  "provider-id": "error",
  "pool-ready": "error",
  "pool-provisioned": "warning",
  "pool-provider-ids": "error",
  "pool-replicas": "error",
  "template-spec": "error",
  "template-metadata": "warning",
  "field-type": "error",
  endpoint: "warning",
  conditions: "warning",

  "core-rbac": "error",
  "control-plane-rbac": "warning",

  yaml: "error",
  "repeated-key": "warning",
  object: "error",
  "label-text": "error",
  "duplicate-object": "warning",
  "one-namespace": "error",
  "default-namespace": "warning",
  "target-namespace": "error",
  "manager-container": "error",
  "watch-namespace": "warning",
  "image-name": "error",
  "provider-label": "warning",
  "ca-injection": "error",
  reference: "warning",
  "file-name": "warning",
  "variable-syntax": "error",
  "variable-default": "warning",

  "metadata-file": "error",
  "metadata-kind": "warning",
  "metadata-series": "error",
  "metadata-contract": "error",

  "cluster-templates": "warning",
  "template-namespace": "error",
  "template-version": "error",
  "class-file": "warning",
  "class-namespace": "warning",
  "class-variables": "warning",
} as const satisfies Record<string, Severity>;

export type Rule = keyof typeof RULES;

export interface Place {
  file: string;
  /** Counted from 1. For an object, where it begins. */
  line: number;
  /** `KIND/NAME`, unless the finding is about a whole file. */
  object?: string;
}

export interface Finding extends Place {
  rule: Rule;
  severity: Severity;
  message: string;
  /** A full sentence. */
  fix: string;
}

export function finding(rule: Rule, { file, line, object }: Place, message: string, fix: string): Finding {
  return { rule, severity: RULES[rule], file, line, ...(object && { object }), message, fix };
}

export function wholeFile(file: string): Place {
  return { file, line: 1 };
}
