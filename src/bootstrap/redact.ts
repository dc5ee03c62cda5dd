import { isKubeadmConfig } from "./kubeadm.js";
import type { BootstrapPlan, PlanFile } from "./plan.js";

export const HIDDEN = "[redacted]";
/** Hiding anything shorter would hide common words, and tell the reader the secret besides. */
const SHORTEST = 6;

const SECRET_NAME = String.raw`(?:token|passw(?:or)?d|secret|credentials?|(?:api|access|private|certificate)[-_]?key)`;
/** In each, the first group is the secret. */
const SECRET_SHAPES = [
  /(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|$))/g,
  /\b([a-z0-9]{6}\.[a-z0-9]{16})\b/g,
  /:\/\/[^\s/:@]+:([^\s/@]+)@/g,
  /\b(eyJ[\w-]{8,4096}\.eyJ[\w-]{8,8192}\.[\w-]+)/g,
  /\b(?:Bearer|Basic) +([\w.~+/=-]{8,})/g,
  /(?:^|\s)(?:-u|--user)[ =]["']?[^\s:"']+:([^\s"']+)/g,
  new RegExp(String.raw`${SECRET_NAME}["']?(?:=|: +(?=\S+$))["']?([^\s"'$][^\s"']*)`, "gim"),
  new RegExp(String.raw`--[\w-]{0,64}${SECRET_NAME} +["']?([^\s"'$-][^\s"']*)`, "gi"),
];

function firstGroups(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, group = ""]) => group);
}

function shapedSecrets(text: string): string[] {
  return SECRET_SHAPES.flatMap((shape) => firstGroups(text, shape));
}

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

export interface Secrets {
  /** Hidden wherever they stand, plain or in base64. */
  texts: string[];
  /** Any slice of them is hidden where it stands in base64. */
  contents: Buffer[];
}

export type Redact = (text: string) => string;

/** Those of one value of a Secret. Its other lines may be a kubeconfig's names and addresses, which a reader needs. */
export function secretsOfValue(content: Buffer): Secrets {
  const text = content.toString().trim();
  const keys = text.includes("PRIVATE KEY-----")
    ? text.split("\n").filter((line) => !line.includes(" "))
    : [];
  const quoted = text.startsWith("{")
    ? firstGroups(text, /"(?:auth|identitytoken|password)":\s*"([^"]+)"/g)
    : [];
  return {
    texts: [...(text.includes("\n") ? [] : [text]), ...shapedSecrets(text), ...keys, ...quoted],
    contents: [content],
  };
}

export function secretsOfPlan(plan: BootstrapPlan): Secrets {
  const units = (plan.units ?? []).flatMap(({ contents = "", dropIns }) => [
    contents,
    ...Object.values(dropIns),
  ]);
  const contents = [...plan.files.map(({ content }) => content), ...units.map((text) => Buffer.from(text))];
  const texts = [
    ...units.flatMap(secretsInUnit),
    ...(plan.users ?? []).flatMap(({ passwordHash }) => passwordHash ?? []),
    ...plan.files.flatMap(secretsIn),
    ...[...plan.earlyCommands, ...plan.commands].flatMap(shapedSecrets),
  ];
  return { texts, contents };
}

export function redactorFor(plan: BootstrapPlan): Redact {
  return redactorOf([secretsOfPlan(plan)]);
}

/** Makes a function that takes these out of a text, and whatever else has the shape of a secret. */
export function redactorOf(all: readonly Secrets[]): Redact {
  const secrets = [...new Set(all.flatMap(({ texts }) => texts).map((secret) => secret.trim()))]
    .filter((secret) => secret.length >= SHORTEST)
    .toSorted((a, b) => b.length - a.length);

  const contents = Buffer.from(
    [...new Set(all.flatMap((each) => each.contents.map((content) => content.toString("latin1"))))].join(
      "\0",
    ),
    "latin1",
  );

  // A line of wrapped base64 may hold a whole secret or a slice of a file, at any of four alignments.
  const encodesSecret = (word: string): boolean =>
    [0, 1, 2, 3].some((skip) => {
      const bytes = Buffer.from(word.slice(skip), "base64");
      if (bytes.length < SHORTEST) return false;
      const text = bytes.toString();
      return secrets.some((secret) => text.includes(secret)) || contents.includes(bytes);
    });
  // A log repeats its words.
  const words = new Map<string, string>();
  const judged = (word: string): string => {
    const shown = words.get(word) ?? (encodesSecret(word) ? HIDDEN : word);
    words.set(word, shown);
    return shown;
  };

  return (text) => {
    const decoded = text.replace(/[A-Za-z0-9+/]{8,}={0,2}/g, judged);
    const known = secrets.reduce((result, secret) => result.replaceAll(secret, HIDDEN), decoded);
    return SECRET_SHAPES.reduce(
      (result, shape) => result.replace(shape, (whole, secret: string) => hideLast(whole, secret)),
      known,
    );
  };
}

function hideLast(text: string, secret: string): string {
  const at = text.lastIndexOf(secret);
  return text.slice(0, at) + HIDDEN + text.slice(at + secret.length);
}
