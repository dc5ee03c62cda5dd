import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { LABEL } from "../src/base/labels.js";
import { fromBase64, randomId } from "../src/base/text.js";
import { SERVICE_ACCOUNT_DIRECTORY } from "../src/kube/find-connection.js";
import { missingOnHost } from "../src/local/features/doctor/host.js";
import { runTask } from "../src/runtime/run.js";
import { until } from "../test/support/context.js";
import { dialsOf } from "./support/dials.js";
import {
  isLabEngine,
  ctx,
  engineContents,
  hasEngine,
  restartEngine,
  runtime,
  TOOLS_IMAGE,
} from "./support/engine.js";
import { CAPD, start, User } from "./support/user.js";

/** Prints the status of a request that brings no certificate, or the error's code. */
const ASK = `const url = process.argv[1];
require(url.split(":")[0]).get(url, { rejectUnauthorized: false }, (answer) => (console.log(answer.statusCode), process.exit()))
  .on("error", (error) => console.log(error.code));`;

// One story, in order. None of it needs a privileged container.
describe.skipIf(!hasEngine)("a management plane and a load balancer", () => {
  let user: User;
  let before: string[];
  let places: object;
  let plane;

  const part = (name: string) => `capd-plane-${plane.id.slice(0, 8)}-${name}`;
  const containers = () => runtime.list({ [LABEL.plane]: plane.id }, ctx);
  const placesNow = async () =>
    Object.fromEntries(
      (await containers()).map(({ name, addresses, ports, state }) => [name, { addresses, ports, state }]),
    );
  const asBefore = () => until(async () => expect(await placesNow()).toEqual(places), 90_000, 250);

  beforeAll(async () => {
    [before, user] = [await engineContents(), new User()];
    await user.upEmpty();
    plane = JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8"));
    await vi.waitUntil(async () => (await user.json("ls"))[0].endpoint, { timeout: 60_000, interval: 500 });
    places = await placesNow();
  });
  afterAll(() => user.leave());

  test("from its network, the plane's API refuses an anonymous request, and its etcd a client with no certificate", async () => {
    const name = `capd-visitor-${randomId()}`;
    await runtime.create(
      { name, image: TOOLS_IMAGE, labels: {}, network: "capd", command: ["sleep", "300"] },
      ctx,
    );
    try {
      await runtime.start(name, ctx);
      const ask = (url) => runTask(runtime, name, { purpose: "ask", argv: ["node", "-e", ASK, url] }, ctx);
      for (const path of ["/version", "/healthz", "/api/v1/namespaces/kube-public/configmaps/cluster-info"])
        expect(await ask(`https://${plane.apiServer.address}:6443${path}`)).toBe("401\n");
      const etcd = (await runtime.find(part("etcd"), ctx)).addresses.ipv4;
      expect(await ask(`https://${etcd}:2379/version`)).toMatch(/CERTIFICATE|ECONNRESET|EPIPE/);
      expect(await ask(`http://${etcd}:2380/members`)).toBe("ECONNREFUSED\n");
    } finally {
      await runtime.remove(name, ctx);
    }
  });

  test("`doctor` passes every check, and leaves nothing", async () => {
    const contents = await engineContents();
    const findings = await user.json("doctor", "--workers", "0");
    expect(findings.map(({ check, status }) => `${check} ${status}`)).toEqual(
      ["engine", "containers", "cgroups", "inotify", "files", "memory", "disk", "subnets"].map(
        (check) => `${check} ok`,
      ),
    );
    expect(await engineContents()).toEqual(contents);
  });

  test("a path that the engine's host lacks is found, and nothing is left", async () => {
    const [contents, absent] = [await engineContents(), `/capd-absent-${randomId()}`];
    for (const _ of [1, 2]) expect(await missingOnHost(runtime, ["/etc", absent], ctx)).toEqual([absent]);
    expect(await engineContents()).toEqual(contents);
  });

  test("a socket that the engine cannot mount names the setting, which the plane then remembers", async () => {
    const { socketMountPath } = await runtime.info(ctx);
    const upWith = (path) =>
      start([...CAPD, "up", "--plane-only"], { env: { ...user.env, CAPD_SOCKET_MOUNT_PATH: path } }).done;
    const recorded = () =>
      JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8")).engine.socketMountPath;
    expect(await upWith("/capd-absent/docker.sock")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/\/capd-absent\/docker\.sock[^]*Set CAPD_SOCKET_MOUNT_PATH/),
    });
    expect((await upWith(socketMountPath)).code).toBe(0);
    await user.capd("up", "--plane-only");
    expect(recorded()).toBe(socketMountPath);
    expect((await upWith("")).code).toBe(0);
    expect(recorded()).toBeUndefined();
    await asBefore();
  });

  test("`logs` has the plane's consoles and objects and HAProxy's configuration, and no secret", async () => {
    const { directory, files } = await user.json("logs", "report");
    const read = (name) => readFileSync(join(directory, name), "utf8");
    expect(read("clusters/default/empty/empty-lb/haproxy.cfg")).toContain("bind ");
    expect(read("plane/objects/DockerCluster.yaml")).toContain("name: empty");
    expect(read(`plane/${part("infrastructure-docker")}/console.log`)).toContain("reconciling");
    const secrets = (await (await user.api("--management")).list("/api/v1/secrets")).flatMap(({ data }) =>
      Object.entries(data).flatMap(([key, value]) => (key === "tls.key" ? [value] : [])),
    );
    const wanted = [...secrets, ...secrets.map((value) => /\S{64}/.exec(fromBase64(value))[0])];
    const tokens = await Promise.all(
      (await containers()).map(({ name }) =>
        runtime.getFile(name, `${SERVICE_ACCOUNT_DIRECTORY}/token`, ctx),
      ),
    );
    wanted.push(...tokens.filter(Boolean).map(String));
    const all = files.map(read).join("\n");
    // For each of four providers: its key in two forms, and its token.
    expect([wanted.length, wanted.filter((secret) => all.includes(secret))]).toEqual([12, []]);
  });

  test("before it has an API server, a cluster's load balancer answers Cluster API's dial, and tells others so", async () => {
    const management = await user.api("--management");
    const create = async (group: string, kind: string, spec = {}) => {
      const [apiVersion, metadata] = [`${group}/v1beta2`, { name: "early" }];
      const path = `/apis/${apiVersion}/namespaces/default/${kind.toLowerCase()}s`;
      await management.text("POST", path, { apiVersion, kind, metadata, spec });
      return { apiGroup: group, kind, name: "early" };
    };
    const infrastructureRef = await create("infrastructure.cluster.x-k8s.io", "DockerCluster");
    // With no such template, it makes no machine.
    const controlPlaneRef = await create("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", {
      version: "v1.37.0",
      machineTemplate: {
        spec: { infrastructureRef: { ...infrastructureRef, kind: "DockerMachineTemplate" } },
      },
    });
    await create("cluster.x-k8s.io", "Cluster", { infrastructureRef, controlPlaneRef });
    const dialled = { core: [], bootstrap: ["Connected"], controlPlane: ["Connected"] };
    await until(async () => expect(await dialsOf("early")).toEqual(dialled), 20_000, 250);
    const api = await user.api("early");
    for (const path of ["/readyz", "/version", "/api/v1/nodes", "/api/v1/namespaces/default/pods"])
      await expect(api.get(path)).rejects.toThrow(/503 .*no API server of this cluster is up yet/);
    await user.capd("down", "early");
    expect(await management.list("/api/v1/namespaces/default/secrets")).toEqual([]);
  });

  test("`stop --all` leaves nothing running, and `start --all` brings it all back", async () => {
    await user.capd("stop", "--all");
    expect(new Set((await containers()).map(({ state }) => state))).toEqual(new Set(["exited"]));
    expect(await user.start("ls").done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("capd start --all"),
    });
    await user.capd("start", "--all", "--wait", "0");
    await asBefore();
    expect(await user.json("ls")).toMatchObject([{ name: "empty", state: "Provisioning" }]);
  });

  test.runIf(isLabEngine)("after a restart of the engine all comes back by itself", async () => {
    const api = await user.api("--management");
    const { startedAt } = await runtime.find("empty-lb", ctx);
    await restartEngine();
    await asBefore();
    await until(
      async () => expect(await api.list("/apis/cluster.x-k8s.io/v1beta2/clusters")).toHaveLength(1),
      90_000,
      250,
    );
    expect((await runtime.find("empty-lb", ctx)).startedAt).not.toBe(startedAt);
  });

  test.runIf(isLabEngine)("a command right after a restart of the engine waits for the plane", async () => {
    await restartEngine();
    const commands = [user.json("ls"), user.json("start", "--all", "--wait", "0")];
    expect(await Promise.all(commands)).toMatchObject([[{ name: "empty" }], [{ name: "empty" }]]);
    await asBefore();
  });

  test("any command repairs a plane whose containers were stopped or removed, and the plane its load balancer", async () => {
    await runtime.stop(part("cluster-api"), ctx);
    for (const name of [part("infrastructure-docker"), part("apiserver"), part("etcd"), "empty-lb"])
      await runtime.remove(name, ctx);
    expect(await user.json("ls")).toMatchObject([{ name: "empty" }]);
    await asBefore();
  });

  test("N2: when CAPD_HOME is lost, `prune` lists its plane and cluster, and removes those that are named", async () => {
    expect(await user.json("prune")).toEqual([]);
    expect((await user.start("prune", plane.id).done).stderr).toContain("nothing was removed");
    rmSync(user.env.CAPD_HOME, { recursive: true });
    const leftovers = await user.json("prune");
    expect(leftovers.map(({ kind, running }) => `${kind} ${running}`).toSorted()).toEqual([
      "cluster 1",
      "plane 7",
    ]);
    expect(await placesNow()).toEqual(places);
    await user.capd("prune", ...leftovers.map(({ id }) => id));
    expect(await engineContents()).toEqual(before);
  });
});
