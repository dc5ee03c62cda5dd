import { once } from "node:events";
import { request } from "node:http";
import { json, text } from "node:stream/consumers";
import { connect } from "node:tls";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createAuthority, issueCertificate } from "../src/base/certificates.js";
import { toBase64 } from "../src/base/text.js";
import { certificateOf } from "../src/controllers/ingress/certificates.js";
import { configureLoadBalancer, haproxyPlacement, loadBalancerImage } from "../src/loadbalancer/container.js";
import { hostPortOf, launch } from "../src/network/launch.js";
import { releaseNetwork } from "../src/network/networks.js";
import { until } from "../test/support/context.js";
import { ctx, hasEngine, runtime, TOOLS_IMAGE } from "./support/engine.js";

const [NETWORK, PROXY, ECHO] = ["capd-routing", "capd-routing-proxy", "capd-routing-echo"];
/** All that HAProxy's configuration, its expressions or its formats give a meaning to. */
const TEXT = `a b\t# "c" 'd' \\n $HOME \${x} %[src] %% ),( { } if !TRUE -m`;

describe.skipIf(!hasEngine)("HTTP routing in the real HAProxy", () => {
  let port: number, tlsPort: number, servers;
  const balancing = (rules) => ({ ipv6: false, backends: [], http: [{ port: 80, certificates: [], rules }] });
  const rule = (match, ...filters) => ({
    match: { path: { exact: false, value: "/" }, ...match },
    backends: [{ weight: 1, filters, servers }],
  });

  beforeAll(async () => {
    for (const image of [TOOLS_IMAGE, loadBalancerImage()]) await runtime.ensureImage(image, ctx);
    const script =
      "http.createServer(({ url, headers }, r) => r.end(JSON.stringify({ url, headers }))).listen(80)";
    const common = { network: NETWORK, labels: {} };
    const echo = await launch(
      runtime,
      { spec: { ...common, name: ECHO, image: TOOLS_IMAGE, command: ["node", "-e", script] } },
      ctx,
    );
    servers = [{ address: echo.addresses.ipv4, port: 80 }];
    const placement = haproxyPlacement(
      runtime,
      { ...common, name: PROXY, image: loadBalancerImage() },
      balancing([rule({})]),
    );
    const proxy = await launch(runtime, { ...placement, publish: [80, 443] }, ctx);
    [port, tlsPort] = [80, 443].map((each) => hostPortOf(proxy, each));
    await until(async () => json(await get("/")), 30_000);
  });
  afterAll(async () => {
    for (const name of [PROXY, ECHO]) await runtime.remove(name, ctx);
    await releaseNetwork(runtime, NETWORK, ctx);
  });

  const get = (path: string, headers = {}) =>
    new Promise((resolve, reject) =>
      request({ host: "127.0.0.1", port, path, headers, agent: false }, resolve).on("error", reject).end(),
    );
  /** The worker before may take one more connection. */
  async function serve(...rules) {
    const mark = rule(
      { path: { exact: true, value: `/${Math.random()}` } },
      { type: "redirect", status: 308 },
    );
    await configureLoadBalancer(runtime, PROXY, balancing([mark, ...rules]), ctx);
    await until(async () => {
      for (let count = 0; count < 10; count++)
        expect((await get(mark.match.path.value)).resume().statusCode).toBe(308);
    });
  }

  test("a user's text is matched and passed on as it is, at any length that Gateway API allows", async () => {
    const [path, long] = ["/%25[src]$'(a),b", "x".repeat(4096)];
    const match = {
      path: { exact: false, value: path },
      headers: [{ name: "if", value: TEXT }],
      query: [{ name: "q", value: TEXT }],
    };
    const headers = { set: [{ name: "unless", value: TEXT }], add: [{ name: "-long", value: long }] };
    await serve(
      rule(
        match,
        { type: "request", headers },
        { type: "rewrite", path: { whole: false, value: `${path}/new` } },
      ),
    );
    const query = `?q=${encodeURIComponent(TEXT)}`;
    expect(await json(await get(`${path}/rest${query}`, { if: TEXT }))).toMatchObject({
      url: `${path}/new/rest${query}`,
      headers: { unless: TEXT, "-long": long },
    });
    expect(await text(await get(`${path}/rest${query}`, { if: "a b" }))).toContain("No route");
  });

  test.each([
    ["/old", "/new", "/old", "/new"],
    ["/old/", "/new/", "/old/a?b=c", "/new/a?b=c"],
    ["/old", "", "/old", "/"],
    ["/old", "/", "/old/a", "/a"],
    ["/", "/new", "/a", "/new/a"],
  ])("with the prefix %s replaced by %j, %s becomes %s", async (prefix, value, path, url) => {
    await serve(
      rule({ path: { exact: false, value: prefix } }, { type: "rewrite", path: { whole: false, value } }),
    );
    expect(await json(await get(path))).toMatchObject({ url });
  });

  test.each([
    [{ host: "b.test" }, "a.test:8080", "http://b.test:8080/p?q"],
    [{ host: "b.test" }, "a.test", "http://b.test/p?q"],
    [{ scheme: "https" }, "A.test:8080", "https://a.test/p?q"],
    [{ port: 81 }, "[fd00::1]:8080", "http://[fd00::1]:81/p?q"],
  ])("a redirect with %j leads from the host %s to %s", async (redirect, host, location) => {
    await serve(rule({}, { type: "redirect", status: 301, ...redirect }));
    expect(await get("/p?q", { host })).toMatchObject({ statusCode: 301, headers: { location } });
  });

  test("each host gets its own certificate, and any other the first", async () => {
    const authority = await createAuthority("test", ctx.clock);
    const certificates = [];
    for (const host of [undefined, "a.test", "*.b.test"]) {
      const { cert, key } = await issueCertificate(
        authority,
        { commonName: host ?? "default", usage: "server", hosts: ["any.test"] },
        ctx.clock,
      );
      const secret = { data: { "tls.crt": toBase64(cert), "tls.key": toBase64(key) } };
      certificates.push({ host, pem: certificateOf({ get: () => secret }, { name: "tls" }) });
    }
    await configureLoadBalancer(
      runtime,
      PROXY,
      { ...balancing([]), http: [{ port: 443, certificates, rules: [] }] },
      ctx,
    );
    const nameAt = async (servername) => {
      const socket = connect({
        host: "127.0.0.1",
        port: tlsPort,
        servername,
        ca: authority.cert,
        checkServerIdentity() {},
      });
      await once(socket, "secureConnect");
      onTestFinished(() => void socket.destroy());
      return socket.getPeerCertificate().subject.CN;
    };
    expect(await Promise.all(["a.test", "x.b.test", "c.test"].map(nameAt))).toEqual([
      "a.test",
      "*.b.test",
      "default",
    ]);
  });
});
