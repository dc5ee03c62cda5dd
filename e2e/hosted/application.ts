import { existsSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { GenericContainer } from "testcontainers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { packagePath } from "../../src/base/package.js";
import { randomId } from "../../src/base/text.js";
import { SERVICE_ACCOUNT_DIRECTORY } from "../../src/kube/find-connection.js";
import { ensureRegistry } from "../../src/local/features/application/registry.js";
import { readState } from "../../src/local/host/state.js";
import { Parts } from "../../src/local/plane/parts.js";
import { launch } from "../../src/network/launch.js";
import { runTask } from "../../src/runtime/run.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { ctx, engineContents, location, runtime, TOOLS_IMAGE } from "../support/engine.js";
import type { HostedCluster } from "../support/hosted.js";
import { pinTestcontainers } from "../support/testcontainers.js";
import { run, type User } from "../support/user.js";

const NODE_PORT = 30080;
export const PROXY = "http://ann:hidden@proxy.invalid:3128";
const serving = (answer: string, ports = [NODE_PORT]) => [
  "node",
  "-e",
  `for (const port of [${ports.join()}]) http.createServer((_, response) => response.end(process.argv[1])).listen(port)`,
  answer,
];

/** On a connection of its own, so that the load balancer chooses anew. */
const ask = (url: string) =>
  new Promise((resolve, reject) =>
    get(url, { agent: false }, (response) => resolve(text(response))).on("error", reject),
  );
const answersAt = async (url: string) => new Set(await Promise.all([1, 2, 3, 4].map(() => ask(url))));

/** What an application needs. The last case removes everything. */
export function applicationCases(hosted: HostedCluster, user: User, before: () => string[]) {
  let cluster;

  /** A container until the test ends. */
  async function container(name: string, spec) {
    onTestFinished(() => runtime.remove(name, ctx));
    return launch(runtime, { spec: { name, image: TOOLS_IMAGE, labels: {}, network: "capd", ...spec } }, ctx);
  }
  /** It plays a node, whose kube-proxy serves these ports. */
  async function worker(name: string, ports = [NODE_PORT]) {
    const [{ labels }] = await runtime.list({ [LABEL.role]: "external-load-balancer" }, ctx);
    return container(`capd-stand-in-${name}`, {
      labels: { ...labels, [LABEL.role]: "worker" },
      command: serving(name, ports),
    });
  }
  async function askFromNetwork(url: string) {
    const { name } = await container(`capd-visitor-${randomId()}`, { command: ["sleep", "300"] });
    const argv = ["node", "-e", "fetch(process.argv[1]).then((r) => r.text()).then(console.log)", url];
    return (await until(() => runTask(runtime, name, { purpose: "ask", argv }, ctx))).trim();
  }

  beforeAll(async () => void (cluster = await connectCluster("capd", { home: user.env.CAPD_HOME })));
  afterAll(() => cluster?.stop());

  test("of the plane, only our manager is told of the proxy, and logs do not show its password", async () => {
    const parts = await runtime.list({ [LABEL.plane]: (await readState(user.env.CAPD_HOME)).id }, ctx);
    const told = [];
    for (const { name, labels } of parts) {
      const { stdout } = await run(["docker", "inspect", "--format", "{{.Config.Env}}", name]);
      if (stdout.includes(`HTTPS_PROXY=${PROXY}`)) told.push(labels[LABEL.part]);
    }
    expect(told).toEqual(["infrastructure-docker"]);
    const directory = await cluster.collectLogs(join(user.directory, "logs"));
    expect((await run(["sh", "-c", 'grep -rl ann:hidden "$0" || true', directory])).stdout).toBe("");
  });

  test("a Service of type LoadBalancer answers on the host and the network, also after its workers are replaced", async () => {
    const old = [await worker("a"), await worker("b")];
    const spec = { type: "LoadBalancer", ports: [{ port: 80, nodePort: NODE_PORT }] };
    await cluster.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "web" }, spec });
    const { url, port } = await cluster.service("web");
    await until(async () => expect(await answersAt(url)).toEqual(new Set(["a", "b"])));

    await worker("c");
    for (const { name } of old) await runtime.remove(name, ctx);
    await until(async () => expect(await answersAt(url)).toEqual(new Set(["c"])));
    const [{ ip }] = (await cluster.list({ kind: "Service", name: "web" }))[0].status.loadBalancer.ingress;
    expect(await askFromNetwork(`http://${ip}`)).toBe("c");
    expect((await user.capd("status")).stdout).toMatch(
      new RegExp(`default/web +127.0.0.1:${port} +${ip}:80`),
    );

    await cluster.delete({ kind: "Service", name: "web" });
    await until(async () => expect(await runtime.list({ [LABEL.service]: true }, ctx)).toEqual([]));
    await expect(ask(url)).rejects.toMatchObject({ code: "ECONNREFUSED" });
  });

  test("with the policy Local, only a node that passes the health check gets traffic", async () => {
    const [nodePort, healthCheckNodePort] = [30081, 30082];
    await Promise.all([worker("with", [nodePort, healthCheckNodePort]), worker("without", [nodePort])]);
    const spec = {
      type: "LoadBalancer",
      externalTrafficPolicy: "Local",
      healthCheckNodePort,
      ports: [{ port: 80, nodePort }],
    };
    await cluster.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "local" }, spec });
    const { url } = await cluster.service("local");
    await until(async () => expect(await answersAt(url)).toEqual(new Set(["with"])));
    await cluster.delete({ kind: "Service", name: "local" });
  });

  test("the host pushes to the registry, whose mirror address has the image, also after it was stopped", async () => {
    const [port, { CAPD_HOME: home }] = [await freePort(), user.env];
    const plane = { session: { home }, parts: new Parts(runtime, (await readState(home)).id) };
    const { mirror } = await ensureRegistry(plane, { port }, ctx);
    const image = `${mirror.registry}/shop:1`;
    await run(["docker", "tag", "registry:2", image]);
    onTestFinished(() => run(["docker", "rmi", image]));
    await until(() => run(["docker", "push", image]));

    const [{ name }] = await runtime.list({ [LABEL.part]: `registry-${port}` }, ctx);
    await runtime.stop(name, ctx);
    expect((await ensureRegistry(plane, { port }, ctx)).mirror).toEqual(mirror);
    expect(JSON.parse(await askFromNetwork(`${mirror.endpoints[0]}/v2/shop/tags/list`)).tags).toEqual(["1"]);
  });

  test("a container of testcontainers, on another network, is attached, and its Service leads to it", async () => {
    pinTestcontainers(location.socket);
    await using database = await new GenericContainer(TOOLS_IMAGE).withCommand(serving("db")).start();
    const name = database.getName().slice(1);
    expect((await runtime.find(name, ctx)).networks).toEqual(["bridge"]);

    const { host, address } = await cluster.attach(database, { name: "db" });
    expect(host).toBe("db.default.svc");
    expect(await cluster.list({ kind: "EndpointSlice", name: "db" })).toMatchObject([
      { endpoints: [{ addresses: [address] }] },
    ]);
    expect(await askFromNetwork(`http://${address}:${NODE_PORT}`)).toBe("db");
    expect(await cluster.attach(name, { name: "db" })).toEqual({ host, address });

    await run(["docker", "kill", name]);
    await expect(cluster.attach(database, { name: "db" })).rejects.toMatchObject({ code: "NotRunning" });
  });

  test("the examples' manifests roll out on simulated workers, and their operator works with its account's rights", async () => {
    const example = (path: string) => packagePath(`examples/testing/${path}`);
    await cluster.scaleGroup({ name: "ghosts", simulated: true, simulatedTaint: false });
    await cluster.apply([example("deploy"), example("operator/greeter.yaml")]);

    const [address, port] = (await cluster.status()).endpoint.split(":");
    const env = {
      KUBERNETES_SERVICE_HOST: address,
      KUBERNETES_SERVICE_PORT: port,
      NODE_NAME: "here",
      NODE_EXTRA_CA_CERTS: `${SERVICE_ACCOUNT_DIRECTORY}/ca.crt`,
    };
    const name = `capd-operator-${randomId()}`;
    onTestFinished(() => runtime.remove(name, ctx));
    await runtime.create(
      { name, image: TOOLS_IMAGE, labels: {}, network: "capd", env, command: ["node", "/greeter.mjs"] },
      ctx,
    );
    const files = {
      "/greeter.mjs": readFileSync(example("operator/greeter.mjs")),
      [env.NODE_EXTRA_CA_CERTS]: hosted.servers.access.ca,
      [`${SERVICE_ACCOUNT_DIRECTORY}/token`]: (
        await hosted.servers.kubectl("create", "token", "greeter")
      ).trim(),
    };
    await runtime.putFiles(
      name,
      Object.entries(files).map(([path, content]) => ({ path, content, mode: 0o644 })),
      ctx,
    );
    await runtime.start(name, ctx);
    const map = { kind: "ConfigMap", name: "guest" };
    await cluster.apply({
      apiVersion: "v1",
      kind: map.kind,
      metadata: { name: map.name, labels: { greet: "yes" } },
    });
    expect(await cluster.waitFor(map, { until: (found) => "data" in found })).toMatchObject([
      { data: { greeting: "hello from here" } },
    ]);
  });

  test("`down --all` leaves nothing, the registry and the example's load balancer included", async () => {
    await cluster.service("web");
    await cluster.stop();
    await user.capd("down", "--all");
    expect([await engineContents(), existsSync(cluster.kubeconfig.path)]).toEqual([before(), false]);
  });
}
