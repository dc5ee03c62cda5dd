import { escape, unescape } from "node:querystring";
import { fromBase64 } from "./text.js";
import type { Variables } from "./variables.js";
import { namesSecret, shapedSpans, type Span } from "./secret-shapes.js";

export const HIDDEN = "[redacted]";
/** Hiding anything shorter would hide common words, and tell the reader the secret besides. */
const SHORTEST = 6;
const KEY_MARK = "PRIVATE KEY-----";

export function firstGroups(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, group = ""]) => group);
}

/** As it was typed, as the program that reads a URL has it, and as that writes it again. */
function inUrlAndOut(secret: string): string[] {
  const plain = unescape(secret);
  // Half of a surrogate pair cannot be escaped.
  return [secret, plain, escape(Buffer.from(plain).toString())];
}

export function shapedSecrets(text: string): string[] {
  return shapedSpans(text).flatMap((span) => inUrlAndOut(text.slice(...span)));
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
  const embedded = firstGroups(text, /key-data"?: *"?([\w+/=]+)/g);
  const keys = [text, ...embedded.map(fromBase64)]
    .filter((each) => each.includes(KEY_MARK))
    .flatMap((each) => each.split("\n").filter((line) => !line.includes(" ")));
  const quoted = text.startsWith("{")
    ? firstGroups(text, /"(?:auth|identitytoken|password)":\s*"([^"]+)"/g)
    : [];
  return {
    texts: [...(text.includes("\n") ? [] : [text]), ...shapedSecrets(text), ...embedded, ...keys, ...quoted],
    contents: [content],
  };
}

/** Those in the commands of a script. */
export function secretsOfCommands(commands: readonly string[]): Secrets {
  return { texts: commands.flatMap(shapedSecrets), contents: [] };
}

/** The logins of proxies, however malformed, since nodes get them as they are, and what is named as a secret. */
export function secretsOfVariables(variables: Variables): Secrets {
  const texts = Object.entries(variables).flatMap(([name, value = ""]) => {
    if (namesSecret(name)) return [value];
    const login = /_proxy$/i.test(name) && /^(?:\w+:\/\/)?(.*)@/s.exec(value.trim())?.[1];
    if (!login) return shapedSecrets(value);
    // A name with no password is a token.
    const password = login.slice(login.indexOf(":") + 1) || login.slice(0, -1);
    return inUrlAndOut(unescape(password).length < SHORTEST ? login : password);
  });
  return { texts, contents: [] };
}

/** As it is, in a string of JSON from Node or from Go, and in a shell's trace. */
function quotings(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const go = json.replace(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
  return [secret, json, go, secret.replaceAll("'", `'\\''`)];
}

/** Makes a function that takes these out of a text, and whatever else has the shape of a secret. */
export function redactorOf(all: readonly Secrets[]): Redact {
  const known = all
    .flatMap(({ texts }) => texts)
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST);
  const secrets = [...new Set(known.flatMap(quotings))];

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
      return (
        text.includes(KEY_MARK) || secrets.some((secret) => text.includes(secret)) || contents.includes(bytes)
      );
    });
  // A log repeats its words.
  const words = new Map<string, boolean>();
  const judged = (word: string): boolean => {
    const hidden = words.get(word) ?? encodesSecret(word);
    words.set(word, hidden);
    return hidden;
  };

  // All are sought in the text as it came: with a part of one hidden, the rest of it would not be found.
  return (text) => {
    const spans = shapedSpans(text);
    for (const { 0: word, index } of text.matchAll(/[A-Za-z0-9+/]{8,}={0,2}/g))
      if (judged(word)) spans.push([index, index + word.length]);
    for (const secret of secrets)
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length))
        spans.push([at, at + secret.length]);
    return hide(text, spans);
  };
}

function hide(text: string, spans: readonly Span[]): string {
  let [result, done] = ["", 0];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= done) result += text.slice(done, start) + HIDDEN;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}
