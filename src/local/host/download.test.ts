import dns from "node:dns";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { connect } from "node:net";
import tls from "node:tls";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { scratch, testContext, until } from "../../../test/support/context.js";
import { freePort } from "../../../test/support/http.js";
import { createAuthority, issueCertificate } from "../../base/certificates.js";
import { systemClock } from "../../base/clock.js";
import { downloadBytes } from "./download.js";
import { releaseFile } from "../providers/release.js";

// Loopback is never proxied, so the servers go by names, which all resolve to it here.

const authority = await createAuthority("test authority", systemClock);
const hosts = ["files.test", "assets.test", "proxy.test"];
const pair = await issueCertificate(authority, { commonName: "test", usage: "server", hosts }, systemClock);

beforeEach(() => {
  const { lookup } = dns;
  vi.spyOn(dns, "lookup").mockImplementation((_, ...rest) => lookup("127.0.0.1", ...rest));
  const { createSecureContext } = tls;
  vi.spyOn(tls, "createSecureContext").mockImplementation((options) =>
    createSecureContext({ ...options, ca: authority.cert }),
  );
});
afterEach(() => vi.restoreAllMocks());

async function listen(scheme, listener) {
  const server = scheme === "https" ? https.createServer(pair, listener) : http.createServer(listener);
  const open = new Set();
  server.on("connection", (socket) => open.add(socket.on("close", () => open.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => (server.close(), open.forEach((socket) => socket.destroy())));
  return { server, open, port: server.address().port };
}

async function origin(scheme, answer = (_, response) => response.end("content")) {
  const seen = [];
  const { port } = await listen(scheme, (request, response) => {
    seen.push(request.headers);
    answer(request, response);
  });
  return { seen, port, url: `${scheme}://files.test:${port}/a?b` };
}

/** Whatever host it is asked for, it goes to that port on loopback. */
async function proxy(scheme = "http", login = "") {
  const seen = [];
  const admits = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return !login || headers["proxy-authorization"] === `Basic ${btoa(login)}`;
  };
  const { server, port, open } = await listen(scheme, (request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { port, pathname, search } = new URL(request.url);
    const options = {
      host: "127.0.0.1",
      port,
      path: pathname + search,
      headers: { host: request.headers.host },
    };
    return http.get(options, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers)));
  });
  server.on("connect", (request, socket) => {
    socket.on("error", () => undefined);
    if (!admits(request)) return socket.end("HTTP/1.1 407 Who\r\n\r\n");
    const onward = connect(Number(request.url.split(":").at(-1)), "127.0.0.1");
    onward.on("close", () => socket.resume());
    socket.on("close", () => onward.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
    return socket.pipe(onward.on("error", () => socket.destroy())).pipe(socket);
  });
  return { seen, server, open, host: `proxy.test:${port}`, url: `${scheme}://proxy.test:${port}` };
}

const download = async (url, env, ctx = testContext()) =>
  (await downloadBytes(url, 100, env, ctx))?.toString();

test.each([
  ["http", "http"],
  ["https", "http"],
  ["http", "https"],
  ["https", "https"],
])("%s goes through a proxy over %s, which alone gets its password", async (scheme, proxyScheme) => {
  const [files, door] = [await origin(scheme), await proxy(proxyScheme, "me:p@ss")];
  const env = { [`${scheme}_proxy`]: `${proxyScheme}://me:p%40ss@${door.host}` };
  expect(await download(files.url, env)).toBe("content");
  const host = `files.test:${files.port}`;
  expect(door.seen).toEqual([scheme === "http" ? `GET ${files.url}` : `CONNECT ${host}`]);
  expect(files.seen.map((headers) => headers.host)).toEqual([host]);
  expect(JSON.stringify(files.seen)).not.toContain("authorization");
  await until(() => expect(door.open.size).toBe(0), 5000);
});

test("NO_PROXY is asked again at each redirect", async () => {
  const [assets, door] = [await origin("https"), await proxy()];
  const location = `https://assets.test:${assets.port}/`;
  const files = await origin("https", (_, response) => response.writeHead(302, { location }).end());
  for (const NO_PROXY of ["files.test", "assets.test", ".test"])
    expect(await download(files.url, { HTTPS_PROXY: door.url, NO_PROXY })).toBe("content");
  expect(door.seen).toEqual([`CONNECT assets.test:${assets.port}`, `CONNECT files.test:${files.port}`]);
});

test("in a tunnel, the certificate has to name the server", async () => {
  const [{ port, seen }, door] = [await origin("https"), await proxy()];
  const env = { HTTPS_PROXY: door.url };
  await expect(download(`https://other.test:${port}`, env)).rejects.toThrow(/does not match certificate/);
  expect(seen).toEqual([]);
});

test.each(["http", "https"])(
  "for %s, a wrong password names the variable, and is not shown",
  async (scheme) => {
    const [files, door] = [await origin(scheme), await proxy("http", "me:right")];
    const variable = `${scheme.toUpperCase()}_PROXY`;
    await expect(download(files.url, { [variable]: `me:wrong@${door.host}` })).rejects.toMatchObject({
      message: `status 407, through the proxy ${door.host}`,
      remedy: `Put the proxy's USER:PASSWORD@ into ${variable}.`,
    });
  },
);

test.each(["203 Mine", "302 Elsewhere\r\nLocation: http://assets.test/"])(
  "a proxy that answers %j in place of a tunnel is not taken for the server",
  async (answer) => {
    const door = await proxy();
    door.server
      .removeAllListeners("connect")
      .on("connect", (_, socket) => socket.end(`HTTP/1.1 ${answer}\r\nContent-Length: 2\r\n\r\nno`));
    await expect(download("https://files.test", { HTTPS_PROXY: door.url })).rejects.toThrow(
      `status ${answer.slice(0, 3)}, through the proxy ${door.host}`,
    );
  },
);

test("an abort ends the wait for a silent proxy, and closes the connection", async () => {
  const [door, ctx] = [await proxy(), testContext()];
  door.server.removeAllListeners("connect").on("connect", (_, socket) => {
    socket.resume().on("end", () => socket.end());
    ctx.abort(new Error("enough"));
  });
  await expect(download("https://files.test", { HTTPS_PROXY: door.url }, ctx)).rejects.toThrow("enough");
  await until(() => expect(door.open.size).toBe(0), 5000);
});

test.each([
  ["too many redirects", (_, response) => response.writeHead(302, { location: "/" }).end()],
  [
    "it redirects to ftp:, which is not supported",
    (_, response) => response.writeHead(302, { location: "ftp://files.test" }).end(),
  ],
  [
    "aborted",
    (_, response) => response.writeHead(200, { "content-length": 9 }).write("half", () => response.destroy()),
  ],
])("a download fails with %j", async (message, answer) => {
  await expect(download((await origin("http", answer)).url, {})).rejects.toThrow(message);
});

test("a body beyond the limit is not read", async () => {
  const files = await origin("https", (_, response) => response.write("x".repeat(101)));
  expect(await download(files.url, { HTTPS_PROXY: (await proxy()).url })).toBeUndefined();
});

test("a release's file comes through the proxy, and one that is down is named", async () => {
  const files = await origin("https", (_, response) => response.end("kind: Deployment\n"));
  const [door, down] = [await proxy(), `127.0.0.1:${await freePort()}`];
  const get = (HTTPS_PROXY) => {
    const env = { CAPD_COMPONENTS: `https://files.test:${files.port}`, HTTPS_PROXY };
    return releaseFile(
      { home: scratch(), env, progress: { phase() {} } },
      { project: "cluster-api", version: "v1", name: "core.yaml" },
      testContext(),
    );
  };
  expect([(await get(door.url)).text, door.seen.length]).toEqual(["kind: Deployment\n", 1]);
  await expect(get(down)).rejects.toMatchObject({
    message: expect.stringMatching(`core.yaml: .*ECONNREFUSED.*, through the proxy ${down}$`),
    remedy: expect.stringMatching(/^Check HTTPS_PROXY, or list the host in NO_PROXY\./),
  });
});

test.each([false, true])(
  "a root of the user's is trusted, and asked for if it is missing (through a proxy: %s)",
  async (proxied) => {
    vi.mocked(tls.createSecureContext).mockRestore();
    const { url } = await origin("https");
    const env = proxied ? { HTTPS_PROXY: (await proxy()).url } : {};
    await expect(downloadBytes(url, 100, env, testContext())).rejects.toMatchObject({
      remedy: expect.stringContaining("--ca-cert"),
    });
    expect(String(await downloadBytes(url, 100, env, testContext(), [authority.cert]))).toBe("content");
  },
);
