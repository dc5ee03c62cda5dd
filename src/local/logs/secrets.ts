import { isRecord, type KubeObject } from "../../base/objects.js";
import { fromBase64 } from "../../base/text.js";
import { compilePlan } from "../../bootstrap/compile.js";
import { HIDDEN, secretsOfPlan, secretsOfValue, type Redact, type Secrets } from "../../bootstrap/redact.js";
import type { Secret } from "../../kube/builtins.js";

const ANY_NODE = { hostname: "node", providerID: "node", rootless: false };

/** Bootstrap data is taken apart, since its commands see its files and not its text. */
export function secretsOf({ data = {} }: Secret): Secrets[] {
  const whole = Object.entries(data).flatMap(([key, value]) =>
    key === "format" ? [] : secretsOfValue(Buffer.from(value, "base64")),
  );
  if (data.value === undefined) return whole;
  try {
    const value = Buffer.from(data.value, "base64");
    return [...whole, secretsOfPlan(compilePlan({ format: fromBase64(data.format ?? ""), value }, ANY_NODE))];
  } catch {
    // Other Secrets have that key too, and data that cannot be read has never run.
    return whole;
  }
}

/** Fields that hold whatever the user put there, files and passwords included. */
const OPAQUE =
  /^(content|additionalConfig|passwd|password|token|certificateKey|kubectl\.kubernetes\.io\/last-applied-configuration)$/;

/** A copy for people to read. Of a Secret, only the keys stay. */
export function withoutSecrets(object: KubeObject, redact: Redact): unknown {
  const clean = (value: unknown, hidden: boolean, parent = ""): unknown => {
    if (typeof value === "string") return hidden ? HIDDEN : redact(value);
    if (Array.isArray(value)) return value.map((item) => clean(item, hidden, parent));
    if (!isRecord(value)) return value;
    const hides = (key: string): boolean =>
      OPAQUE.test(key) ||
      (key === "data" && object.kind === "Secret") ||
      (key === "value" && /^(env|extraEnvs)$/.test(parent));
    const kept = Object.entries(value).filter(([key]) => key !== "managedFields");
    return Object.fromEntries(kept.map(([key, inner]) => [key, clean(inner, hidden || hides(key), key)]));
  };
  return clean(object, false);
}
