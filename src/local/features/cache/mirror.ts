import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../../../base/errors.js";
import { parseObject } from "../../../base/objects.js";
import { collectUpTo } from "../../../base/streams.js";
import { DIGEST, type Content, type Store } from "./store.js";

/**
 * A pull-through mirror of every registry: containerd names the one that it means in the parameter `ns`. It holds no
 * login. A registry's challenge goes back to containerd, whose answer goes on to that registry.
 */

export interface Mirror {
  store: Store;
  /** Follows redirects, and rejects if there is no answer. */
  ask(url: URL, method: "GET" | "HEAD", headers: Record<string, string>): Promise<IncomingMessage>;
  warn(message: string): void;
}

const ROUTE = /^\/v2\/((?:[a-z\d][\w.-]*\/)+)(manifests|blobs)\/(\w[\w.-]{0,127}|sha256:[a-f\d]{64})$/;
const HOST = /^([a-z\d][a-z\d.-]*|\[[a-f\d:]+\])(:\d{1,5})?$/i;
/** What containerd takes. */
const LARGEST_MANIFEST = 4 * 2 ** 20;

interface Exchange extends Mirror {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  /** A tag or a digest. */
  reference: string;
}

/** After any answer but 200 and 401, containerd asks the registry itself. */
export async function serve(
  mirror: Mirror,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [path = "", query] = (request.url ?? "").split("?");
  const registry = new URLSearchParams(query).get("ns") ?? "";
  const [, , kind, reference = ""] = ROUTE.exec(path) ?? [];
  if (request.method !== "GET" && request.method !== "HEAD") return void response.writeHead(405).end();
  if (!kind || !HOST.test(registry) || (kind === "blobs" && !DIGEST.test(reference)))
    return void response.writeHead(path === "/v2/" ? 200 : 404).end();
  try {
    const url = new URL(path, `https://${registry === "docker.io" ? "registry-1.docker.io" : registry}`);
    await (kind === "blobs" ? serveBlob : serveManifest)({ ...mirror, request, response, url, reference });
  } catch (error) {
    mirror.warn(`${registry}${path}: ${messageOf(error)}`);
    if (response.headersSent) response.destroy();
    else response.writeHead(502).end();
  }
}

/** Undefined if the registry has refused, which is then passed on. It rejects if the registry is out of order. */
async function askRegistry(exchange: Exchange, method: "GET" | "HEAD"): Promise<IncomingMessage | undefined> {
  const { accept, authorization } = exchange.request.headers;
  const answer = await exchange.ask(exchange.url, method, {
    ...(accept && { accept }),
    ...(authorization && { authorization }),
  });
  const { statusCode = 0, headers } = answer;
  if (statusCode === 200) return answer;
  answer.destroy();
  if (![401, 403, 404].includes(statusCode)) throw new Error(`status ${statusCode}`);
  const challenge = headers["www-authenticate"];
  exchange.response.writeHead(statusCode, { ...(challenge && { "www-authenticate": challenge }) }).end();
  return undefined;
}

async function serveBlob(exchange: Exchange): Promise<void> {
  const { store, reference, response } = exchange;
  let content = await store.read(reference);
  if (!content) {
    const answer = await askRegistry(exchange, "GET");
    if (!answer) return;
    // Another node may have been quicker.
    content = await store.read(reference);
    if (content) answer.destroy();
    const size = Number(answer.headers["content-length"]) || undefined;
    content ??= await store.add(reference, { size, bytes: answer }, (error) =>
      exchange.warn(messageOf(error)),
    );
  }
  response.writeHead(200, headersOf(reference, "application/octet-stream", content.size)).flushHeaders();
  await pipeline(content.bytes, response);
}

/** While the registry answers, it says what a tag stands for, and who may have it. */
async function serveManifest(exchange: Exchange): Promise<void> {
  const { store, url, reference, response } = exchange;
  let digest = DIGEST.test(reference) ? reference : undefined;
  try {
    const head = await askRegistry(exchange, "HEAD");
    if (!head) return;
    head.destroy();
    digest ??= String(head.headers["docker-content-digest"]);
  } catch (error) {
    digest ??= await store.tag(url.href);
    if (!digest) throw error;
  }
  const stored = DIGEST.test(digest) ? await store.read(digest) : undefined;
  const content = stored?.bytes ?? (await askRegistry(exchange, "GET"));
  if (!content) return;
  const body = await collectUpTo(content, LARGEST_MANIFEST);
  const manifest = body && parseObject(body.toString());
  if (!body || !manifest) throw new Error("it is no manifest");
  const actual = `sha256:${createHash("sha256").update(body).digest("hex")}`;
  if (DIGEST.test(reference) && actual !== reference) throw new Error("it has another digest");
  if (!stored) await keep(exchange, actual, { size: body.length, bytes: Readable.from([body]) });
  if (!DIGEST.test(reference)) await store.setTag(url.href, actual);
  // Only OCI's types may leave theirs out.
  const {
    mediaType = `application/vnd.oci.image.${"manifests" in manifest ? "index" : "manifest"}.v1+json`,
  } = manifest;
  response.writeHead(200, headersOf(actual, String(mediaType), body.length)).end(body);
}

async function keep(exchange: Exchange, digest: string, content: Content): Promise<void> {
  const { bytes } = await exchange.store.add(digest, content, (error) => exchange.warn(messageOf(error)));
  await collectUpTo(bytes, LARGEST_MANIFEST);
}

function headersOf(digest: string, type: string, size: number | undefined): Record<string, string | number> {
  return {
    "docker-content-digest": digest,
    "content-type": type,
    ...(size !== undefined && { "content-length": size }),
  };
}
