import { createHash } from "node:crypto";
import { percentDecodeString } from "whatwg-url/lib/percent-encoding.js";
import { decodeBase64, invalid, type Gunzip } from "./decode.js";
import type { IgnitionResource } from "./ignition-schema.js";

/** The bytes of a `data:` URL, unpacked and verified. Nothing is ever fetched. */
export function readResource(resource: IgnitionResource, where: string, gunzip: Gunzip): Buffer {
  const { source, compression, verification } = resource;
  if (!source) return Buffer.alloc(0);
  if (compression && compression !== "gzip") throw invalid(where, "has a compression other than gzip");
  const packed = fromDataUrl(source.trim(), where);
  const bytes = compression ? gunzip(packed, where) : packed;
  if (verification?.hash) {
    const [, algorithm, sum] = /^(sha256|sha512)-(.*)$/.exec(verification.hash.toLowerCase()) ?? [];
    if (!algorithm || createHash(algorithm).update(bytes).digest("hex") !== sum) {
      throw invalid(where, "does not match its verification hash");
    }
  }
  return bytes;
}

function fromDataUrl(url: string, where: string): Buffer {
  const [, type, data] = /^data:([^,]*),(.*)$/is.exec(url) ?? [];
  if (type === undefined || data === undefined) {
    const scheme = /^(https?|tftp|s3|gs|arn|oem):/i.exec(url)?.[0];
    throw invalid(
      where,
      scheme
        ? `has a remote source (${scheme}), and only data: URLs are supported`
        : "has a source that is not a data: URL",
    );
  }
  const bytes = Buffer.from(percentDecodeString(data));
  return /;base64$/i.test(type) ? decodeBase64(bytes, where) : bytes;
}
