import { CapdError, hasCode, type ErrorCode } from "../../base/errors.js";

export function unsupported(what: string, remedy = "Use Docker or Podman for that."): CapdError {
  return new CapdError("Unsupported", `a Kubernetes host ${what}`, { remedy, retryable: false });
}

/** The API server tells its refusals apart only in words. */
const REFUSALS: [RegExp, ErrorCode, (namespace: string) => string][] = [
  [
    /violates PodSecurity/,
    "EnginePermissionDenied",
    (namespace) =>
      `Nodes are privileged Pods. Allow those with \`kubectl label --overwrite namespace ${namespace} pod-security.kubernetes.io/enforce=privileged\`.`,
  ],
  [
    /exceeded quota/,
    "OutOfCapacity",
    (namespace) => `Raise the ResourceQuota of the namespace ${namespace}, or remove some machines.`,
  ],
  [
    /failed quota/,
    "EnginePermissionDenied",
    (namespace) => `Give the namespace ${namespace} a LimitRange with defaults for what its quota counts.`,
  ],
  [
    /cannot \w+ resource|attempting to grant RBAC/,
    "EnginePermissionDenied",
    (namespace) => `Grant that in the namespace ${namespace}: docs/kubernetes.md lists all that capd needs.`,
  ],
  [/^Unauthorized$/, "EnginePermissionDenied", () => "Log in to the host cluster again."],
  [
    /^namespaces "[^"]*" not found/,
    "EngineIncompatible",
    (namespace) => `Create it with \`kubectl create namespace ${namespace}\`, or choose another.`,
  ],
];

/** What the host cluster's API server said, as an engine would. Any other error is returned as it is. */
export function engineError(error: unknown, namespace: string): unknown {
  if (hasCode(error, "ApiUnavailable")) {
    return new CapdError("EngineUnavailable", `the host cluster cannot be reached: ${error.message}`, {
      remedy: "Check that kubectl reaches it.",
    });
  }
  if (!hasCode(error, "Forbidden", "NotFound", "ApiError", "Conflict", "Expired")) return error;
  const [, code, remedy] = REFUSALS.find(([pattern]) => pattern.test(error.message)) ?? [];
  if (!code && error.code === "NotFound") return error;
  return new CapdError(code ?? "EngineError", `the host cluster refuses: ${error.message}`, {
    remedy: remedy?.(namespace),
  });
}
