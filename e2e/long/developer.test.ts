import { once } from "node:events";
import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createAuthority, issueCertificate } from "../../src/base/certificates.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, isLabEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { hostAddress } from "../support/hosted.js";
import { run, User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";

const REGISTRY = "registry.test";

const web = (name: string, image: string, nodePort?: number) =>
  website(name, { image, nodePort, page: 'fs.readFileSync("/built")' });

// One story, in order, on real nodes.
describe.skipIf(!isLabEngine)("an application developer's day", () => {
  let user: User, cluster, port: number, proxy, secure;
  const tunnels = [];

  beforeAll(async () => {
    [user, port] = [new User(), await freePort()];
    await user.capd("up", "--plane-only");
    const authority = await createAuthority("company", ctx.clock);
    const pair = await issueCertificate(
      authority,
      { commonName: REGISTRY, usage: "server", hosts: [REGISTRY] },
      ctx.clock,
    );
    const registry = await freePort();
    // The cluster's own registry under another name, behind TLS, and only through the proxy.
    const relay = async ({ url, method, headers: { accept = "*/*" } }, response) => {
      const answer = await fetch(`http://127.0.0.1:${registry}${url}`, { method, headers: { accept } });
      response
        .writeHead(answer.status, Object.fromEntries(answer.headers))
        .end(Buffer.from(await answer.arrayBuffer()));
    };
    secure = createServer(pair, (request, response) => void relay(request, response));
    proxy = createProxy((request, response) => (tunnels.push(request.url), response.writeHead(502).end()));
    proxy.on("connect", ({ url }, near) => {
      tunnels.push(url);
      const far = connect(secure.address().port, "127.0.0.1").on("error", () => near.destroy());
      near.on("error", () => far.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
      near.pipe(far).pipe(near);
    });
    const address = await hostAddress();
    await Promise.all([
      once(secure.listen(0, "127.0.0.1"), "listening"),
      once(proxy.listen(0, address), "listening"),
    ]);
    user.env.HTTPS_PROXY = user.env.HTTP_PROXY = `http://${address}:${proxy.address().port}`;
    const flags = `--workers 1 --port ${port}:30080 --registry-port ${registry}`.split(" ");
    await user.capd("up", ...flags, "--ca-cert", user.write("root.pem", authority.cert));
    cluster = await connectCluster("capd", { home: user.env.CAPD_HOME });
  });
  afterAll(async () => {
    await cluster?.stop();
    await user.leave();
    for (const server of [proxy, secure]) server?.close().closeAllConnections();
  });

  async function build(image: string, text: string) {
    await runtime.ensureImage(TOOLS_IMAGE, ctx);
    user.write("built", text);
    const file = user.write("Dockerfile", `FROM ${TOOLS_IMAGE}\nCOPY built /built\n`);
    await run(["docker", "build", "--network=none", "--tag", image, "--file", file, user.directory]);
    onTestFinished(() => run(["docker", "rmi", image]));
  }

  test("loaded and pushed images answer through a port and Services, also after every worker is replaced", async () => {
    const pushed = `${cluster.registry}/pushed:1`;
    await build("loaded:1", "loaded");
    await build(pushed, "pushed");
    await user.capd("load", "--image", "loaded:1");
    await run(["docker", "push", pushed]);
    await cluster.apply([...web("loaded", "loaded:1", 30080), ...web("pushed", pushed)]);
    const urls = [
      `http://127.0.0.1:${port}`,
      (await cluster.service("loaded")).url,
      (await cluster.service("pushed")).url,
    ];
    expect(await Promise.all(urls.map(pageAt))).toEqual(["loaded", "loaded", "pushed"]);

    const [old] = cluster.nodes.workers;
    await cluster.management.delete({ kind: "Machine", name: old.machine }, { timeoutMs: 300_000 });
    await cluster.scale({ workers: 1 });
    expect(cluster.nodes.workers.map(({ name }) => name === old.name)).toEqual([false]);
    await until(
      async () => expect(await Promise.all(urls.map(pageAt))).toEqual(["loaded", "loaded", "pushed"]),
      120_000,
      500,
    );
  });

  test("an image that is loaded by its digest runs with no pull", async () => {
    const tagged = `${cluster.registry}/pinned:1`;
    await build(tagged, "pinned");
    const [digest] = /sha256:\w+/.exec((await run(["docker", "push", tagged])).stdout.split("digest:")[1]);
    const image = `${cluster.registry}/pinned@${digest}`;
    await user.capd("load", "--image", image);
    await cluster.apply(website("pinned", { image, imagePullPolicy: "Never" }));
    expect(await pageAt((await cluster.service("pinned")).url)).toBe("pinned");
  });

  test("a node pulls through the proxy from a registry that only --ca-cert vouches for, and nothing else goes there", async () => {
    await cluster.apply(web("company", `${REGISTRY}/pushed:1`));
    expect(await pageAt((await cluster.service("company")).url)).toBe("pushed");
    expect(new Set(tunnels)).toEqual(new Set([`${REGISTRY}:443`]));
  });
});
