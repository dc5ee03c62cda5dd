import { readFile } from "node:fs/promises";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import tls from "node:tls";
import { urlToHttpOptions } from "node:url";
import { scope, type Context } from "../../base/context.js";
import { CapdError, hasCode, messageOf, systemCode } from "../../base/errors.js";
import { collectUpTo } from "../../base/streams.js";
import type { Variables } from "../../base/variables.js";
import { proxyFor, type ProxySetting } from "./proxy.js";

interface Terms {
  signal: AbortSignal;
  ca?: string[];
  method?: string;
  headers?: Record<string, string>;
}

const HEADERS = { "user-agent": "capd" };
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;

/**
 * The body at a URL, or undefined if it has more than `limit` bytes. Each redirect goes through the proxy that
 * `env` gives for it, which Node's own `fetch` would not use. A remedy is given only where a proxy or a certificate had a part.
 */
export async function downloadBytes(
  address: string,
  limit: number,
  env: Variables,
  ctx: Context,
  roots: readonly string[] = [],
): Promise<Buffer | undefined> {
  // Its end closes the connection.
  using request = scope(ctx);
  let proxy: ProxySetting | undefined;
  const terms = { signal: request.signal, ca: await trusted(roots, env) };
  try {
    const response = await askServer(new URL(address), env, terms, (used) => (proxy = used));
    const { statusCode = 0 } = response;
    if (statusCode < 200 || statusCode >= 300) throw new Error(`status ${statusCode}`);
    return await collectUpTo(response, limit);
  } catch (error) {
    if (!ctx.signal.aborted && hasCode(error, "InvalidInput")) throw error;
    throw failure(ctx.signal.aborted ? ctx.signal.reason : error, proxy);
  }
}

/** The first answer that is no redirect. A login goes only to the origin that it is for. */
export async function askServer(
  first: URL,
  env: Variables,
  terms: Terms,
  onProxy?: (proxy: ProxySetting | undefined) => void,
): Promise<IncomingMessage> {
  const { authorization: _, ...anonymous } = terms.headers ?? {};
  for (let [url, hop] = [first, 0]; hop <= MOST_REDIRECTS; hop++) {
    const proxy = proxyFor(url, env);
    onProxy?.(proxy);
    const response = await get(
      url,
      proxy,
      url.origin === first.origin ? terms : { ...terms, headers: anonymous },
    );
    const { statusCode = 0, headers } = response;
    if (!REDIRECTS.includes(statusCode) || !headers.location) return response;
    response.destroy();
    url = new URL(headers.location, url);
    if (!/^https?:$/.test(url.protocol))
      throw new Error(`it redirects to ${url.protocol}, which is not supported`);
  }
  onProxy?.(undefined);
  throw new Error("too many redirects");
}

/** Node takes a list in place of its own roots and those of NODE_EXTRA_CA_CERTS, so it has to hold them too. */
export async function trusted(
  roots: readonly string[],
  { NODE_EXTRA_CA_CERTS: extra }: Variables,
): Promise<string[] | undefined> {
  if (roots.length === 0) return undefined;
  return [
    ...tls.rootCertificates,
    ...(extra ? [await readFile(extra, "utf8").catch(() => "")] : []),
    ...roots,
  ];
}

function failure(error: unknown, proxy: ProxySetting | undefined): CapdError {
  // With several addresses to try, the error has no message of its own.
  const reason = messageOf(error) || (systemCode(error) ?? "no answer");
  if (/^(UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)|SELF_SIGNED_CERT|DEPTH_ZERO_SELF)/.test(systemCode(error) ?? ""))
    return new CapdError("DownloadFailed", reason, {
      remedy: "If your network has a root of its own, give it with --ca-cert.",
    });
  if (!proxy) return new CapdError("DownloadFailed", reason);
  return new CapdError("DownloadFailed", `${reason}, through the proxy ${proxy.url.host}`, {
    remedy:
      reason === "status 407"
        ? `Put the proxy's USER:PASSWORD@ into ${proxy.variable}.`
        : `Check ${proxy.variable}, or list the host in NO_PROXY.`,
  });
}

async function get(url: URL, proxy: ProxySetting | undefined, terms: Terms): Promise<IncomingMessage> {
  const own = { ...terms, headers: { ...HEADERS, ...terms.headers } };
  if (!proxy) return send(url, own);
  // The login goes in a header, since the agent prints its URL under DEBUG.
  const address = new URL(proxy.url.origin);
  const headers = { ...HEADERS, ...(proxy.authorization && { "proxy-authorization": proxy.authorization }) };
  if (url.protocol === "https:") {
    const { HttpsProxyAgent } = await import("https-proxy-agent");
    return send(url, {
      ...own,
      agent: new HttpsProxyAgent(address, { headers, signal: terms.signal, ca: terms.ca }),
    });
  }
  // Proxies often refuse a tunnel to any port but 443, so plain HTTP is asked of the proxy itself.
  const path = url.origin + url.pathname + url.search;
  // Or Node would look for the name in `host` on the proxy's certificate.
  const servername = isIP(urlToHttpOptions(address).hostname ?? "") ? "" : address.hostname;
  return send(address, { ...own, path, servername, headers: { ...own.headers, ...headers, host: url.host } });
}

function send(url: URL, options: https.RequestOptions): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? https : http)
      .get(url, { agent: false, ...options }, resolve)
      // The agent would pass a refusal of the tunnel off as the server's answer.
      .on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) reject(new Error(`status ${statusCode}`));
      })
      .on("error", reject);
  });
}
