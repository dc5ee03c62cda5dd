import { createPrivateKey, X509Certificate } from "node:crypto";
import { keyOf, type ObjectName } from "../../base/objects.js";
import { certificatesIn } from "../../base/pem.js";
import { fromBase64 } from "../../base/text.js";
import type { Secret } from "../../kube/builtins.js";
import type { Problem } from "./backends.js";

export const TLS_SECRET = "kubernetes.io/tls";

const read = new WeakMap<Secret, string | Problem>();

function invalid(message: string): Problem {
  return { reason: "InvalidCertificateRef", message };
}

/** A Secret's chain and key as one file. HAProxy would refuse its whole configuration for one that is unusable. */
export function certificateOf(
  secrets: { get(key: string): Secret | undefined },
  name: ObjectName,
): string | Problem {
  const secret = secrets.get(keyOf(name));
  if (!secret) return invalid(`There is no Secret ${keyOf(name)} of type ${TLS_SECRET}.`);
  const result = read.get(secret) ?? check(secret, `The Secret ${keyOf(name)}`);
  read.set(secret, result);
  return result;
}

function check({ data = {} }: Secret, subject: string): string | Problem {
  const chain = certificatesIn(fromBase64(data["tls.crt"] ?? ""));
  if (!chain?.[0]) return invalid(`${subject} has no certificate in PEM under tls.crt.`);
  let key;
  try {
    key = createPrivateKey(fromBase64(data["tls.key"] ?? ""));
  } catch {
    return invalid(`${subject} has no unencrypted key in PEM under tls.key.`);
  }
  if (!new X509Certificate(chain[0]).checkPrivateKey(key))
    return invalid(`${subject} has the key of another certificate.`);
  if ((key.asymmetricKeyDetails?.modulusLength ?? 2048) < 2048)
    return invalid(`${subject} has a key of less than 2048 bits.`);
  return [...chain, key.export({ type: "pkcs8", format: "pem" }).toString()]
    .map((pem) => `${pem.trim()}\n`)
    .join("");
}
