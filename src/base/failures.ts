/** Telling a failure that repeats from one that passes. */

const VARYING = [
  // IPv6 addresses, ids in hexadecimal, and the suffixes of Kubernetes' generated names.
  /[\da-f]*(?::[\da-f]*){2,}\w*/gi,
  /\b[\da-f]{8,}\b|(?<=-)[\da-f]{4}(?=-)/gi,
  /(?<=-)[bcdfghjklmnpqrstvwxz\d]{5}\b/g,
  // Names from mktemp, and every other word with a digit: numbers, ports, addresses, times.
  /(?<=\btmp\.)\w+/g,
  /\b(?=[a-z_]*\d)\w+/gi,
  /#(?:[-.:+,]?#)+/g,
];
const COMPARED = 2000;

/** The same for two messages that differ only in ids, addresses, ports and times. */
export function signatureOf(message: string): string {
  return VARYING.reduce((text, pattern) => text.replace(pattern, "#"), message.slice(0, COMPARED));
}
