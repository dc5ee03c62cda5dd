import { createSocket } from "node:dgram";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createAuthority, issueCertificate } from "../../src/base/certificates.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, engineContents, hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { run, start, User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";
import { hasExtra, Kubectl } from "./support/kubectl.js";

const site = (name: string) =>
  website(name).map((object) => ({ ...object, spec: { ...object.spec, type: undefined } }));
const to = (name: string) => ({ service: { name, port: { number: 80 } } });
const ingress = (name: string, spec: object, annotations?) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { name, annotations },
  spec,
});

async function askUdp(host: string, port: number) {
  const socket = createSocket("udp4");
  try {
    socket.send("ping", port, host);
    return String((await once(socket, "message", { signal: AbortSignal.timeout(1000) }))[0]);
  } finally {
    socket.close();
  }
}

// One story, in order.
describe.skipIf(!hasEngine || !hasExtra("gateway-api"))("ways into a cluster on real nodes", () => {
  let user: User, cluster, kubectl: Kubectl, before: string[], port: number, udpPort: number, said: string;
  const curl = async (...args: string[]) =>
    (await start(["curl", "-sS", "-m", "5", "-w", " %{http_code}", ...args]).done).stdout;
  const answers = (path: string, page, host = "shop.localhost") =>
    until(async () => expect(await curl(`http://${host}:${port}${path}`)).toMatch(page), 30_000, 200);

  beforeAll(async () => {
    [before, user, port, udpPort] = [await engineContents(), new User(), await freePort(), await freePort()];
    const config = user.write("capd.yaml", `workers: 1\nimages: ["${TOOLS_IMAGE}"]\n`);
    const { stderr } = await user.capd(
      "up",
      "--config",
      config,
      "--ingress",
      `${port}`,
      "--port",
      `${udpPort}:30053/udp`,
    );
    said = stderr;
    [cluster, kubectl] = [await connectCluster("capd", { home: user.env.CAPD_HOME }), new Kubectl(user)];
    await cluster.apply(["shop", "api", "other"].flatMap(site));
  });
  afterAll(async () => {
    await cluster?.stop();
    await user.leave();
  });

  test("an Ingress routes by host and path, with TLS, and has an address", async () => {
    expect(said).toContain(`Ingresses are served at http://127.0.0.1:${port} and`);
    const authority = await createAuthority("company", ctx.clock);
    const { cert, key } = await issueCertificate(
      authority,
      { commonName: "shop", usage: "server", hosts: ["shop.localhost"] },
      ctx.clock,
    );
    const root = user.write("root.pem", authority.cert);
    const paths = [
      { path: "/", pathType: "Prefix", backend: to("shop") },
      { path: "/api/", pathType: "Prefix", backend: to("api") },
      { path: "/api/one", pathType: "Exact", backend: to("other") },
    ];
    await cluster.apply([
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "tls" },
        type: "kubernetes.io/tls",
        stringData: { "tls.crt": cert, "tls.key": key },
      },
      ingress("shop", {
        tls: [{ hosts: ["shop.localhost"], secretName: "tls" }],
        rules: [
          { host: "shop.localhost", http: { paths } },
          { host: "*.shop.localhost", http: { paths: [{ ...paths[0], backend: to("other") }] } },
        ],
      }),
    ]);
    for (const [path, page] of Object.entries({
      "/": "shop",
      "/api": "api",
      "/api/two": "api",
      "/apis": "shop",
      "/api/one": "other",
      "/api/one/": "api",
    }))
      await answers(path, `${page} 200`);
    await answers("/", "other 200", "eu.shop.localhost");
    await answers("/", /No route.* 404$/s, "a.eu.shop.localhost");
    expect(
      await curl(
        "--cacert",
        root,
        `https://shop.localhost:${(await cluster.ingress({ tls: true })).port}/api`,
      ),
    ).toBe("api 200");
    const [{ status }] = await cluster.list({ kind: "Ingress" });
    const [{ ip, ports }] = status.loadBalancer.ingress;
    expect(ports).toEqual([80, 443].map((number) => ({ port: number, protocol: "TCP" })));
    expect(await curl("-H", "Host: shop.localhost", `http://${ip}/`)).toBe("shop 200");
  });

  test("what is not served shows in the status and in an Event, and the rest is served", async () => {
    const paths = [
      { path: "/", pathType: "Prefix", backend: to("absent") },
      { path: "/there", pathType: "Prefix", backend: to("api") },
    ];
    const spec = { tls: [{ secretName: "absent" }], rules: [{ host: "broken.localhost", http: { paths } }] };
    await cluster.apply(ingress("broken", spec, { "nginx.ingress.kubernetes.io/rewrite-target": "/" }));
    await answers("/there", "api 200", "broken.localhost");
    await answers("/", / 500$/, "broken.localhost");
    await until(
      async () =>
        expect(await kubectl.run("describe", "ingress", "broken")).toMatch(
          /rewrite-target.*no Service default\/absent.*no Secret default\/absent/,
        ),
      30_000,
    );
    expect(
      (await cluster.list({ kind: "Ingress", name: "broken" }))[0].status.loadBalancer.ingress[0].ports[0]
        .error,
    ).toMatch(/NotAllServed/);
  });

  test("Gateway API is added to the running cluster, and a route splits by weight", async () => {
    await user.capd("up", "--gateway-api");
    const backendRefs = [
      { name: "shop", port: 80, weight: 3 },
      { name: "api", port: 80, weight: 1 },
      { name: "other", port: 80, weight: 0 },
    ];
    const spec = {
      parentRefs: [{ name: "capd", namespace: "kube-system" }],
      hostnames: ["split.localhost"],
      rules: [{ backendRefs }],
    };
    await kubectl.apply({
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata: { name: "split" },
      spec,
    });
    await answers("/", / 200$/, "split.localhost");
    const { stdout } = await run(["curl", "-sS", `http://split.localhost:${port}/[1-400]`]);
    expect(stdout.match(/shop/g).length).toBeGreaterThan(250);
    expect(stdout.match(/api/g).length).toBeGreaterThan(50);
    expect(stdout).not.toContain("other");
    await answers("/", "shop 200");
  });

  test("UDP gets through a port and a Service, which keeps out whom its ranges do not name", async () => {
    const script = `const s = dgram.createSocket("udp4").on("message", (_, from) => s.send("pong", from.port, from.address)).bind(5353); http.createServer((_, r) => r.end("both")).listen(8080)`;
    const [deployment, service] = website("both", { command: ["node", "-e", script] });
    const ports = [
      { name: "tcp", port: 53, targetPort: 8080 },
      { name: "udp", port: 53, targetPort: 5353, protocol: "UDP", nodePort: 30053 },
    ];
    const [, web] = website("shop");
    const services = (loadBalancerSourceRanges) => [
      { ...service, spec: { ...service.spec, ports, loadBalancerSourceRanges } },
      { ...web, metadata: { name: "web" }, spec: { ...web.spec, loadBalancerSourceRanges } },
    ];
    await cluster.apply([deployment, ...services([])]);
    const urls = [(await cluster.service("both")).url, (await cluster.service("web")).url];
    const { address, ports: published } = (await user.json("status")).services.find(
      ({ name }) => name === "both",
    );
    const ways = [
      ["127.0.0.1", udpPort],
      [address, 53],
      ["127.0.0.1", published.find(({ protocol }) => protocol === "UDP").hostPort],
    ];
    const outcomes = () =>
      Promise.all(
        [...ways.map((way) => askUdp(...way)), ...urls.map(pageAt)].map((answer) =>
          answer.catch(() => "none"),
        ),
      );
    const become = (wanted) => until(async () => expect(await outcomes()).toEqual(wanted), 30_000, 200);
    await become(["pong", "pong", "pong", "both", "shop"]);
    await cluster.apply(services(["203.0.113.0/24", "2001:db8::/32"]));
    await become(["pong", "none", "none", "none", "none"]);
    await cluster.apply(services(["203.0.113.0/24", ` ${address.replace(/\d+\.\d+$/, "0.0")}/16`]));
    await become(["pong", "pong", "pong", "both", "shop"]);
  });

  test("all of it follows a new worker, and comes back after a stop", async () => {
    const check = async () => {
      await answers("/api", "api 200");
      await answers("/", / 200$/, "split.localhost");
      await until(async () => expect(await askUdp("127.0.0.1", udpPort)).toBe("pong"), 30_000);
    };
    await cluster.management.delete(
      { kind: "Machine", name: cluster.nodes.workers[0].machine },
      { timeoutMs: 300_000 },
    );
    await cluster.scale({ workers: 1 });
    await check();
    await user.capd("stop", "--all");
    await user.capd("start", "--all");
    await check();
  });

  test("a policy keeps the ingress out as it does any other caller", async () => {
    const spec = { podSelector: { matchLabels: { app: "api" } } };
    await cluster.apply({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "deny" },
      spec,
    });
    await until(
      async () => expect(await curl("-m", "10", `http://shop.localhost:${port}/api`)).toMatch(/ 503$/),
      60_000,
    );
    await answers("/", "shop 200");
  });

  test("it can be turned off, and nothing outlasts the cluster", async () => {
    await user.capd("up", "--no-ingress");
    await answers("/", " 000");
    await user.capd("down");
    expect(
      (await engineContents()).filter(
        (item) => item.startsWith("container") && !item.includes("capd-plane") && !before.includes(item),
      ),
    ).toEqual([]);
  });
});
