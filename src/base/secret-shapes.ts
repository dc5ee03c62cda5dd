/** What gives a secret away where its value is not known. */

export const SECRET_NAME = String.raw`(?:token|passw(?:or)?d|secret|credentials?|(?:api|access|private|certificate)[-_]?key)`;

/** As for Go and Node, a password lasts from the first colon to the last `@`. That of an image's digest ends none. */
const LOGIN_SHAPES = [
  /:\/\/(?!\[)[^\s/:]*:(?!\d+")([^\s/]+)@/dg,
  // With a bare slash, or in quotes with a space, unless a port is what follows the colon.
  /:\/\/(?!\[)[^\s/:]*:(?!\d+\b)([^\s/@]*\/[^\s@]{0,256})@(?!sha\d+:)/dg,
  /["'](?:\w+=)?\w+:\/\/(?!\[)[^\s/:"']*:(?!\d+\b)([^\n"'/]{1,256})@/dg,
  // With no scheme, before a port or as a proxy.
  /(?<![\w.@%+-])[\w.@%+-]{1,128}:([^\s"/]{1,256})@(?!sha\d+:)(?:[\w.-]{1,253}|\[[\da-f:]{2,39}\]):\d/dgi,
  /(?:proxy["']?(?:=|: ?)|(?:--proxy|\s-x) )["']?(?:\w+:\/\/)?[^\s:/"]{0,128}:(?!\/\/|\d+")(\S{1,256})@(?!sha\d+:)/dgi,
  /(?:^|\s)(?:-[uU]|--(?:proxy-)?user)[ =]["']?[^\s:"']+:([^\s"']+)/dg,
];

/** In each, the first group is the secret. */
const SHAPES = [
  ...LOGIN_SHAPES,
  /(-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*-----|$))/dg,
  /\b([a-z0-9]{6}\.[a-z0-9]{16})\b/dg,
  /\b(eyJ[\w-]{8,4096}\.eyJ[\w-]{8,8192}\.[\w-]+)/dg,
  /\b(?:Bearer|Basic) +([\w.~+/=-]{8,})/dg,
  new RegExp(String.raw`"(?:auth|\w{0,64}(?:token|password))": ?"((?:[^"\\\n]|\\.){1,8192})"`, "dgi"),
  new RegExp(String.raw`${SECRET_NAME}["']?(?:=|: +(?=\S+$))["']?([^\s"'$][^\s"']*)`, "dgim"),
  new RegExp(String.raw`--[\w-]{0,64}${SECRET_NAME} +["']?([^\s"'$-][^\s"']*)`, "dgi"),
];

export type Span = readonly [start: number, end: number];

/** They may overlap. */
export function shapedSpans(text: string): Span[] {
  return SHAPES.flatMap((shape) => [...text.matchAll(shape)].map(({ indices }) => indices?.[1] ?? [0, 0]));
}

/** Whether a variable, a flag or a field of this name holds one. */
export function namesSecret(name: string): boolean {
  return new RegExp(`${SECRET_NAME}$`, "i").test(name);
}
