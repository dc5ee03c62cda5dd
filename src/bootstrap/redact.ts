import {
  firstGroups,
  redactorOf,
  secretsOfVariables,
  shapedSecrets,
  type Redact,
  type Secrets,
} from "../base/redact.js";
import { SECRET_NAME } from "../base/secret-shapes.js";
import type { Variables } from "../base/variables.js";
import { isKubeadmConfig } from "./kubeadm.js";
import type { BootstrapPlan, PlanFile } from "./plan.js";

function keyLike(text: string): string[] {
  return (text.match(/[\w+/=-]{12,}/g) ?? []).filter((word) => /\d/.test(word) && /[a-z]/i.test(word));
}

/** A unit's settings are names and paths that an error has to show, apart from what it hands to its process. */
function secretsInUnit(text: string): string[] {
  const handed = firstGroups(text.replaceAll("\\\n", " "), /^[ \t]*(?:Environment|SetCredential) *=(.*)/gm)
    .flatMap((line) => line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [])
    .map((word) => word.replace(/^[^=:]*[=:]["']?|["']$/g, ""));
  return [...shapedSecrets(text), ...keyLike(text), ...handed];
}

/**
 * Any file may have come from a Secret, and a command may print all of it, one line or one value. Scripts
 * and kubeadm's configuration are mostly words that an error has to show, so they give up less.
 */
function secretsIn(file: PlanFile): string[] {
  const text = file.content.toString();
  if (isKubeadmConfig(file)) return shapedSecrets(text);
  const assigned = firstGroups(text, /^[ \t]*(?:export +)?\w+=["']?([^\n"'$]+)/gm);
  const always = [...shapedSecrets(text), ...keyLike(text), ...assigned];
  if (text.startsWith("#!") || file.path.endsWith(".sh")) return always;
  const lines = text.split("\n");
  const values = lines.map((line) => line.trimEnd().replace(/^[^:=]*[:=]\s*["']?|["']?,?$/g, ""));
  const quoted = firstGroups(text, /[:=]\s*"([^"\n]+)"/g);
  const named = firstGroups(text, new RegExp(String.raw`${SECRET_NAME} +(\S+)$`, "gim"));
  return [...always, ...lines, ...values, ...quoted, ...named];
}

export function secretsOfPlan(plan: BootstrapPlan): Secrets {
  const units = (plan.units ?? []).flatMap(({ contents = "", dropIns }) => [
    contents,
    ...Object.values(dropIns),
  ]);
  const files = plan.files.filter(({ holdsNoSecret }) => !holdsNoSecret);
  const contents = [...files.map(({ content }) => content), ...units.map((text) => Buffer.from(text))];
  const texts = [
    ...units.flatMap(secretsInUnit),
    ...(plan.users ?? []).flatMap(({ passwordHash }) => passwordHash ?? []),
    ...files.flatMap(secretsIn),
    ...[...plan.earlyCommands, ...plan.commands].flatMap(shapedSecrets),
  ];
  return { texts, contents };
}

/** `env` is where the node's proxy settings came from. */
export function redactorFor(plan: BootstrapPlan, env: Variables = {}): Redact {
  return redactorOf([secretsOfPlan(plan), secretsOfVariables(env)]);
}
