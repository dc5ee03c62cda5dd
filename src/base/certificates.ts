// @peculiar/x509 throws on import unless this comes first.
// oxlint-disable-next-line import/no-unassigned-import
import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { createPrivateKey, generateKeyPairSync, KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import type { Clock } from "./clock.js";

/** A certificate and its private key, both in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

const rsa = (modulusLength: number): webcrypto.RsaHashedKeyGenParams => ({
  name: "RSASSA-PKCS1-v1_5",
  modulusLength,
  publicExponent: new Uint8Array([1, 0, 1]),
  hash: "SHA-256",
});

/** By kubeadm's names. */
const ALGORITHMS = {
  "ECDSA-P256": { name: "ECDSA", namedCurve: "P-256" },
  "ECDSA-P384": { name: "ECDSA", namedCurve: "P-384" },
  "RSA-2048": rsa(2048),
  "RSA-3072": rsa(3072),
  "RSA-4096": rsa(4096),
};

export function isKeyAlgorithm(name: string): name is keyof typeof ALGORITHMS {
  return Object.hasOwn(ALGORITHMS, name);
}

interface KeyRequest {
  /** By default ECDSA-P256. */
  algorithm?: keyof typeof ALGORITHMS;
  /** By default ten years. */
  days?: number;
}

export interface CertificateRequest extends KeyRequest {
  commonName: string;
  /** Kubernetes reads it as the client's group. */
  organization?: string;
  usage: "server" | "client";
  /** DNS names and IP addresses that a server answers to. */
  hosts?: readonly string[];
}

const DAY_MS = 86_400_000;

/** From a day ago: an engine in a virtual machine may have a clock that lags. */
function validity({ days = 3650 }: KeyRequest, clock: Clock): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(clock.now() - DAY_MS), notAfter: new Date(clock.now() + days * DAY_MS) };
}

function newKeys({ algorithm = "ECDSA-P256" }: KeyRequest): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHMS[algorithm], true, ["sign", "verify"]);
}

function toPair(certificate: x509.X509Certificate, key: webcrypto.CryptoKey): KeyPair {
  return {
    cert: `${certificate.toString("pem")}\n`,
    key: KeyObject.from(key).export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

export async function createAuthority(
  commonName: string,
  clock: Clock,
  request: KeyRequest = {},
): Promise<KeyPair> {
  const keys = await newKeys(request);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [commonName] }],
    ...validity(request, clock),
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return toPair(certificate, keys.privateKey);
}

/** `authority` is one made by `createAuthority`. */
export async function issueCertificate(
  authority: KeyPair,
  request: CertificateRequest,
  clock: Clock,
): Promise<KeyPair> {
  const issuer = new x509.X509Certificate(authority.cert);
  const der = createPrivateKey(authority.key).export({ type: "pkcs8", format: "der" });
  const keys = await newKeys(request);
  const usage =
    request.usage === "server" ? x509.ExtendedKeyUsage.serverAuth : x509.ExtendedKeyUsage.clientAuth;
  const hosts = (request.hosts ?? []).map((value) => ({ type: isIP(value) ? "ip" : "dns", value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: [...(request.organization ? [{ O: [request.organization] }] : []), { CN: [request.commonName] }],
    issuer: issuer.subjectName,
    ...validity(request, clock),
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey(
      "pkcs8",
      der,
      { ...issuer.publicKey.algorithm, hash: "SHA-256" },
      false,
      ["sign"],
    ),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([usage]),
      await x509.AuthorityKeyIdentifierExtension.create(issuer.publicKey),
      ...(hosts.length > 0 ? [new x509.SubjectAlternativeNameExtension(hosts)] : []),
    ],
  });
  return toPair(certificate, keys.privateKey);
}

/** A key for signing service-account tokens, in the SEC 1 form from which the API server takes both halves. */
export function createSigningKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}
