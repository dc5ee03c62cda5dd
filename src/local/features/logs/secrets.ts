import { isRecord, parseObject, type KubeObject } from "../../../base/objects.js";
import {
  HIDDEN,
  secretsOfCommands,
  secretsOfValue,
  secretsOfVariables,
  type Redact,
  type Secrets,
} from "../../../base/redact.js";
import { namesSecret } from "../../../base/secret-shapes.js";
import { fromBase64 } from "../../../base/text.js";
import { compilePlan } from "../../../bootstrap/compile.js";
import { secretsOfPlan } from "../../../bootstrap/redact.js";
import type { Secret } from "../../../kube/builtins.js";
import { toLogin } from "../../../runtime/credentials.js";

const ANY_NODE = { hostname: "node", providerID: "node", rootless: false };

/** Bootstrap data is taken apart, since its commands see its files and not its text. So are registry logins. */
export function secretsOf({ data = {} }: Pick<Secret, "data">): Secrets[] {
  const whole = Object.entries(data).flatMap(([key, value]) =>
    key === "format" ? [] : secretsOfValue(Buffer.from(value, "base64")),
  );
  const logins = [".dockerconfigjson", ".dockercfg"].flatMap((key) => {
    const config = parseObject(fromBase64(data[key] ?? ""));
    return Object.values((isRecord(config?.auths) ? config.auths : config) ?? {}).flatMap(secretsOfLogin);
  });
  return [...whole, ...logins, ...secretsOfBootstrap(data)];
}

function secretsOfLogin(entry: unknown): Secrets[] {
  const login = toLogin("", entry);
  if (typeof login !== "object") return [];
  const { username = "", password = "", identityToken = "" } = login;
  return [{ texts: [password, password && `${username}:${password}`, identityToken], contents: [] }];
}

function secretsOfBootstrap({ format = "", value }: Record<string, string>): Secrets[] {
  if (value === undefined) return [];
  try {
    const data = { format: fromBase64(format), value: Buffer.from(value, "base64") };
    return [secretsOfPlan(compilePlan(data, ANY_NODE))];
  } catch {
    // Other Secrets have that key too, and data that cannot be read has never run.
    return [];
  }
}

/** Those in an object of any kind: in its commands, and in the variables and flags that are named as secrets. */
export function secretsInObject(value: unknown, key = ""): Secrets[] {
  if (typeof value === "string") return key.endsWith("Commands") ? [secretsOfCommands([value])] : [];
  if (Array.isArray(value)) return value.flatMap((item) => secretsInObject(item, key));
  if (!isRecord(value)) return [];
  if (typeof value.name === "string" && typeof value.value === "string")
    return [secretsOfVariables({ [value.name]: value.value })];
  if (key === "stringData")
    return Object.values(value).map((text) => secretsOfValue(Buffer.from(String(text))));
  if (value.kind === "Secret")
    return [
      ...secretsOf({ data: (value.data ?? {}) as Secret["data"] }),
      ...secretsInObject(value.stringData, "stringData"),
    ];
  return Object.entries(value).flatMap(([name, inner]) => secretsInObject(inner, name));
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
      (key === "value" && (/^(env|extraEnvs)$/.test(parent) || namesSecret(String(value.name))));
    const kept = Object.entries(value).filter(([key]) => key !== "managedFields");
    return Object.fromEntries(kept.map(([key, inner]) => [key, clean(inner, hidden || hides(key), key)]));
  };
  return clean(object, false);
}
