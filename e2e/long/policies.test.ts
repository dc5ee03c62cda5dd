import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { User } from "../support/user.js";
import { Kubectl } from "./support/kubectl.js";
import { policyCases, PORTS } from "./support/policy-cases.js";

const NAMES = ["x", "y", "z"].flatMap((namespace) => [`${namespace}/a`, `${namespace}/b`]);

/** It answers on each port. On 9000 it tries the targets in the request, and says which answered. */
const PROGRAM = `
for (const port of [80, 81, 82]) net.createServer((socket) => socket.on("error", () => {}).end("!")).listen(port);
const udp = dgram.createSocket("udp6").on("message", (_, from) => udp.send("!", from.port, from.address)).bind(80);
const reach = ([host, port]) => new Promise((resolve) => {
  const end = (ok) => (clearTimeout(timer), port === "80/udp" ? socket.close() : socket.destroy(), resolve(ok));
  const timer = setTimeout(end, 800, false);
  const socket = port === "80/udp" ? dgram.createSocket(net.isIPv6(host) ? "udp6" : "udp4") : net.connect(port, host);
  socket.on("error", () => {}).once(port === "80/udp" ? "message" : "data", () => end(true));
  if (port === "80/udp") socket.send("?", 80, host);
});
http.createServer(async (request, response) =>
  response.end(JSON.stringify(await Promise.all(JSON.parse(Buffer.concat(await request.toArray())).map(reach)))),
).listen(9000);`;

describe.skipIf(!hasEngine)("NetworkPolicy across two nodes, in both families", () => {
  let user: User,
    cluster,
    kubectl: Kubectl,
    pods: Map<string, { node; addresses: string[] }>,
    services: Map<string, string>;

  const podFor = (name: string, command = ["node", "-e", PROGRAM]) => {
    const [namespace, pod] = name.split("/");
    const [first, second] = pod === "a" ? [80, 81] : [81, 80];
    const ports = [
      { name: "first", containerPort: first },
      { name: "second", containerPort: second },
      { name: "datagrams", containerPort: 80, protocol: "UDP" },
    ];
    // So x/a has peers on its own node and on the other.
    const nodeName = cluster.nodes.all[Number((pod === "a") === (namespace === "z"))].name;
    const spec = {
      nodeName,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "main", image: TOOLS_IMAGE, command, ports }],
    };
    return { apiVersion: "v1", kind: "Pod", metadata: { namespace, name: pod, labels: { pod } }, spec };
  };

  async function findPods() {
    const all = await cluster.list({ kind: "Pod", namespace: "*", labelSelector: "pod" });
    pods = new Map(
      all.map(({ metadata, spec, status }) => [
        `${metadata.namespace}/${metadata.name}`,
        {
          node: cluster.nodes.all.find(({ name }) => name === spec.nodeName),
          addresses: status.podIPs.map(({ ip }) => ip),
        },
      ]),
    );
  }

  beforeAll(async () => {
    user = new User();
    const config = `workers: 1\nimages: ["${TOOLS_IMAGE}"]\npodRanges: [10.244.0.0/16, "fd00:10:244::/56"]\nserviceRanges: [10.96.0.0/16, "fd00:10:96::/112"]\n`;
    await user.capd("up", "--config", user.write("capd.yaml", config));
    [cluster, kubectl] = [await connectCluster("capd", { home: user.env.CAPD_HOME }), new Kubectl(user)];
    const ports = PORTS.map((port, index) => ({
      name: `p${index}`,
      port: parseInt(port),
      protocol: port.includes("/") ? "UDP" : "TCP",
    }));
    await cluster.apply(
      ["x", "y", "z"].map((name) => ({
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name, labels: { team: name } },
      })),
    );
    await until(() => kubectl.run("get", "serviceaccount", "default", "-n", "z"), 30_000);
    await cluster.apply(
      NAMES.map((name) => podFor(name)).flatMap((pod) => [
        pod,
        {
          apiVersion: "v1",
          kind: "Service",
          metadata: pod.metadata,
          spec: { selector: pod.metadata.labels, ports },
        },
      ]),
    );
    await findPods();
    const listed = await cluster.list({ kind: "Service", namespace: "*" });
    services = new Map(
      listed.map(({ metadata, spec }) => [`${metadata.namespace}/${metadata.name}`, spec.clusterIP]),
    );
  });
  afterAll(async () => {
    await cluster?.stop();
    await user.leave();
  });

  /** Each connection whose outcome is not the allowed one. A Pod is asked from its own node, which no policy keeps out. */
  async function surprises(allowed) {
    const rows = NAMES.map(async (from) => {
      const tries = NAMES.flatMap((to) =>
        [...pods.get(to).addresses, services.get(to)].flatMap((address) =>
          PORTS.map((port) => ({ to, address, port })),
        ),
      );
      const { node, addresses } = pods.get(from);
      const stdin = JSON.stringify(tries.map(({ address, port }) => [address, port]));
      const { stdout } = await node.exec(
        ["curl", "-sS", "-m", "10", "-d", "@-", `http://${addresses[0]}:9000`],
        { stdin },
      );
      return JSON.parse(stdout).flatMap((reached, index) => {
        const { to, address, port } = tries[index];
        const expected = from === to || allowed(from, to, port, address.includes(":") ? "ipv6" : "ipv4");
        return reached === expected
          ? []
          : `${from} ${reached ? "reaches" : "misses"} ${to} at ${address} ${port}`;
      });
    });
    return (await Promise.all(rows)).flat();
  }
  /** Those that are left once the rules have had time to arrive. */
  async function lasting(allowed, ms = 15_000) {
    for (const deadline = Date.now() + ms; ;) {
      const found = await surprises(allowed);
      if (found.length === 0 || Date.now() > deadline) return found;
    }
  }

  async function setPolicies(specs) {
    await kubectl.run("delete", "networkpolicy", "--all", "-n", "x");
    const policy = (spec, index) => ({
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { namespace: "x", name: `p${index}` },
      spec,
    });
    if (specs.length > 0) await cluster.apply(specs.map(policy));
    for (const { metadata } of await cluster.list({ kind: "NetworkPolicy", namespace: "x" }))
      await told(metadata.uid, "Enforced");
  }
  const told = (uid: string, reason: string) =>
    until(
      async () =>
        expect(
          await kubectl.list(
            "events",
            "-n",
            "x",
            `--field-selector=involvedObject.uid=${uid},reason=${reason}`,
          ),
        ).not.toEqual([]),
      30_000,
      200,
    );

  const blocks = (name: string) =>
    pods.get(name).addresses.map((address) => `${address}/${address.includes(":") ? 128 : 32}`);
  test.each(policyCases(() => []).map(([title], index) => [title, index]))("%s", async (_, index) => {
    const [, specs, allowed] = policyCases(blocks)[index];
    await setPolicies(specs);
    expect(await lasting(allowed, index === 0 ? 60_000 : undefined)).toEqual([]);
  });

  const FROM_Y = [
    { podSelector: {}, ingress: [{ from: [{ namespaceSelector: { matchLabels: { team: "y" } } }] }] },
  ];
  const fromY = (from, to) => !to.startsWith("x/") || from.startsWith("y/");

  test("it follows a namespace's labels", async () => {
    await setPolicies(FROM_Y);
    await kubectl.run("label", "--overwrite", "namespace", "z", "team=y");
    expect(await lasting((from, to) => !to.startsWith("x/") || !from.startsWith("x/"))).toEqual([]);
    await kubectl.run("label", "--overwrite", "namespace", "z", "team=z");
    expect(await lasting(fromY)).toEqual([]);
  });

  test("a new Pod is isolated from its first packet", async () => {
    await setPolicies([{ podSelector: { matchLabels: { pod: "new" } }, policyTypes: ["Egress"] }]);
    const script = `setTimeout(() => (console.log("isolated"), process.exit()), 4000); net.connect(80, "${pods.get("y/a").addresses[0]}", () => (console.log("through"), process.exit()))`;
    const pod = podFor("x/new", ["node", "-e", script]);
    await cluster.apply({ ...pod, spec: { ...pod.spec, restartPolicy: "Never" } }, { wait: false });
    await cluster.waitFor(
      { kind: "Pod", namespace: "x", name: "new" },
      { until: ({ status }) => status.phase === "Succeeded" },
    );
    expect(await cluster.podLogs("new", { namespace: "x" })).toBe("isolated\n");
    await kubectl.run("delete", "pod", "new", "-n", "x");
  });

  test("it holds after a stop and a start", async () => {
    await setPolicies(FROM_Y);
    await user.capd("stop", "--all");
    await user.capd("start", "--all");
    await findPods();
    expect(await lasting(fromY, 60_000)).toEqual([]);
  });

  test("turned off, it lets everything through, and says so on the policy", async () => {
    await user.capd("up", "--no-network-policy");
    await told(
      (await cluster.list({ kind: "NetworkPolicy", namespace: "x" }))[0].metadata.uid,
      "NotEnforced",
    );
    expect(await lasting(() => true)).toEqual([]);
    await user.capd("up", "--network-policy");
    expect(await lasting(fromY)).toEqual([]);
  });
});
