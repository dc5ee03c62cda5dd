import * as crypto from "node:crypto";

/**
 * The certificates in a text, each written anew. Whatever else it holds, such as a private key, is left out. Undefined
 * if there is none, or if one is damaged.
 */
export function certificatesIn(text: string): string[] | undefined {
  const blocks = text.split("-----BEGIN CERTIFICATE-----").slice(1);
  try {
    const read = (block: string): string =>
      new crypto.X509Certificate(`-----BEGIN CERTIFICATE-----${block}`).toString();
    return blocks.length > 0 ? blocks.map(read) : undefined;
  } catch {
    return undefined;
  }
}
