import { once } from "node:events";
import { createServer } from "node:https";
import { pipeline } from "node:stream/promises";
import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createAuthority, issueCertificate } from "../../src/base/certificates.js";
import { toBase64 } from "../../src/base/text.js";
import { withCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, engineContents, isLabEngine, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { hostAddress } from "../support/hosted.js";
import { run, User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";

const AUTH = toBase64("ann:secret");

// One story, in order.
describe.skipIf(!isLabEngine)("the image cache", () => {
  let user: User, before: string[], upstream, host: string, options;
  const blobs: string[] = [];

  beforeAll(async () => {
    [before, user] = [await engineContents(), new User()];
    await user.capd("up", "--plane-only");
    // A real registry, behind TLS and a login.
    const port = await freePort();
    await run([
      "docker",
      "run",
      "-d",
      "--name",
      "upstream",
      "--network",
      "capd",
      "-p",
      `127.0.0.1:${port}:5000`,
      "registry:2",
    ]);
    await until(() => fetch(`http://127.0.0.1:${port}/v2/`, { signal: AbortSignal.timeout(1000) }));
    await runtime.ensureImage(TOOLS_IMAGE, ctx);
    await run(["docker", "tag", TOOLS_IMAGE, `127.0.0.1:${port}/team/shop:1`]);
    await run(["docker", "push", `127.0.0.1:${port}/team/shop:1`]);
    await run(["docker", "rmi", `127.0.0.1:${port}/team/shop:1`]);
    const [address, authority] = [await hostAddress(), await createAuthority("company", ctx.clock)];
    const pair = await issueCertificate(
      authority,
      { commonName: "registry", usage: "server", hosts: [address] },
      ctx.clock,
    );
    upstream = createServer(pair, ({ method, url: path, headers }, response) => {
      if (headers.authorization !== `Basic ${AUTH}`)
        return response.writeHead(401, { "www-authenticate": 'Basic realm="company"' }).end();
      if (path.includes("/blobs/")) blobs.push(path);
      request(
        { host: "127.0.0.1", port, method, path, headers },
        (answer) =>
          void pipeline(answer, response.writeHead(answer.statusCode, answer.headers)).catch(() => undefined),
      ).end();
    });
    await once(upstream.listen(0, address), "listening");
    host = `${address}:${upstream.address().port}`;
    options = {
      home: user.env.CAPD_HOME,
      imageCache: "1Gi",
      caCerts: [user.write("root.pem", authority.cert)],
    };
  });
  afterAll(async () => {
    upstream?.close().closeAllConnections();
    await runtime.remove("upstream", ctx);
    await user.leave();
  });

  async function runShop(cluster) {
    const stringData = { ".dockerconfigjson": JSON.stringify({ auths: { [host]: { auth: AUTH } } }) };
    const [deployment, service] = website("shop", { image: `${host}/team/shop:1` });
    deployment.spec.template.spec.imagePullSecrets = [{ name: "login" }];
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "login" },
      type: "kubernetes.io/dockerconfigjson",
      stringData,
    };
    await cluster.apply([secret, deployment, service]);
    expect(await pageAt((await cluster.service("shop")).url)).toBe("shop");
  }

  test("a private image is pulled once, and only with its login", async () => {
    await withCluster({ ...options, workers: 1 }, async (cluster) => {
      await runShop(cluster);
      const pulled = [...blobs];
      const pull = (...flags) =>
        cluster.nodes.controlPlanes[0].exec(["crictl", "pull", ...flags, `${host}/team/shop:1`]);
      expect((await pull()).stderr).toMatch(/no basic auth|401|authorization failed/);
      expect((await pull("--auth", AUTH)).exitCode).toBe(0);
      expect([blobs, pulled.length]).toEqual([pulled, 2]);
    });
    const { bytes, limitBytes } = await user.json("cache");
    expect([bytes > 10_000_000, limitBytes]).toEqual([true, 2 ** 30]);
  });

  test("with the registry stopped, a second cluster runs it, also after the plane's restart", async () => {
    upstream.close().closeAllConnections();
    await runtime.remove("upstream", ctx);
    await user.capd("stop", "--all");
    await withCluster({ ...options, imageCache: true }, runShop);
    expect(await user.json("cache")).toMatchObject({ limitBytes: 2 ** 30 });
  });

  test("it is pruned, and goes with the plane", async () => {
    expect(await user.json("cache", "--prune")).toMatchObject({ bytes: 0, files: 0 });
    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(before);
  });
});
