import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sleep } from "../../src/base/context.js";
import { LABEL } from "../../src/base/labels.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { DockerApi } from "../../src/runtime/docker/api.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { ctx, hasEngine, location, runtime, TOOLS_IMAGE } from "../support/engine.js";
import { User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";
import { containersOf, inTime, Kubectl } from "./support/kubectl.js";

const OLD = "v1.36.4";
/** As the class has it. */
const CRI_SOCKET = "unix:///var/run/containerd/containerd.sock";

// One story, in order.
describe.skipIf(!hasEngine)("updates in place", () => {
  let user: User, plane: Kubectl, url: string, made;

  const boots = async () =>
    (await containersOf("capd")).map(({ id, startedAt, addresses }) => ({ id, startedAt, addresses }));
  const worker = async () => (await (await user.api()).nodes()).workers[0];
  const inWorker = async (...argv: string[]) =>
    (await runtime.exec(await worker(), { argv }, ctx)).stdout.toString();
  const updateOf = async (name: string) =>
    (await plane.list("dockermachines"))
      .find(({ spec }) => spec.providerID.endsWith(name))
      .status.conditions.find(({ type }) => type === "UpdatedInPlace");

  /** Sets variables of the class for the workers. */
  async function override(values: object) {
    const overrides = Object.entries(values).map(([name, value]) => ({ name, value }));
    const path = "/spec/topology/workers/machineDeployments/0/variables";
    const patch = JSON.stringify([{ op: "add", path, value: { overrides } }]);
    await plane.run("patch", "cluster", "capd", "--type=json", "-p", patch);
  }
  const withArgument = (name: string, value: string) => ({
    files: [{ path: "/etc/motd.d/hello", content: "hello $HOME\n", permissions: "0640" }],
    joinConfiguration: { nodeRegistration: { criSocket: CRI_SOCKET, kubeletExtraArgs: [{ name, value }] } },
  });

  beforeAll(async () => {
    user = new User();
    await user.capd("up", "--version", OLD, "--control-planes", "3", "--workers", "1");
    await user.capd("load", "--image", TOOLS_IMAGE);
    await using cluster = await connectCluster("capd", { home: user.env.CAPD_HOME });
    await cluster.apply(website("shop"));
    ({ url } = await cluster.service("shop"));
    const KUBECONFIG = await user.planeKubeconfig();
    plane = new Kubectl({ env: { ...user.env, KUBECONFIG } });
    made = await boots();
  });
  afterAll(() => user.leave());

  test("the version goes up, though the manager is killed, with the same containers and a Deployment that answers", async () => {
    const upgrade = user.start("upgrade", "--version", DEFAULT_VERSION, "--in-place", "--wait", "14m");
    const answers = [];
    const asking = (async () => {
      for (; upgrade.result.code === undefined; await sleep(250, ctx))
        answers.push(await pageAt(url).catch(({ message }) => message));
    })();
    await until(() => expect(upgrade.result.stderr).toMatch(/kubeadm upgrade/), 300_000, 250);
    const [manager] = await runtime.list({ [LABEL.part]: "infrastructure-docker" }, ctx);
    await new DockerApi(location).bytes({ method: "POST", path: `/containers/${manager.name}/kill` }, ctx);
    await asking;

    expect(upgrade.result.code, upgrade.result.stderr).toBe(0);
    expect(new Set(answers)).toEqual(new Set(["shop"]));
    expect(await boots()).toEqual(made);
    const api = await user.api();
    const kubelets = (await api.list("/api/v1/nodes")).map(({ status }) => status.nodeInfo.kubeletVersion);
    expect(kubelets).toEqual(Array(4).fill(DEFAULT_VERSION));
    const system = await api.list("/api/v1/namespaces/kube-system/pods");
    const images = system
      .map(({ spec }) => spec.containers[0].image)
      .filter((image) => /\/kube-/.test(image));
    expect(images).toEqual(Array(13).fill(expect.stringContaining(DEFAULT_VERSION)));
  });

  test("a file, a kubelet's argument and a preloaded image reach the running worker", async () => {
    const image = "registry:2";
    await override({ kubeadm: withArgument("max-pods", "77"), machine: { preLoadImages: [image] } });
    await inTime(async () => {
      const { status } = await (await user.api()).get(`/api/v1/nodes/${await worker()}`);
      expect(status.capacity.pods).toBe("77");
    });
    await user.capd("wait");
    expect(await inWorker("sh", "-c", "cd /etc/motd.d; stat -c %a hello; cat hello")).toBe(
      "640\nhello $HOME\n",
    );
    expect(await inWorker("crictl", "images")).toContain("library/registry");
    expect(await boots()).toEqual(made);
  });

  test("a failed update shows on the Machine, which is replaced once it is deleted", async () => {
    const name = await worker();
    await override({ kubeadm: withArgument("no-such-flag", "1") });
    await inTime(async () =>
      expect(await updateOf(name)).toMatchObject({
        reason: "KeepsFailing",
        message: expect.stringContaining("unknown flag: --no-such-flag"),
      }),
    );
    const conditions = async () => (await plane.machines("capd")).flatMap(({ status }) => status.conditions);
    await inTime(async () =>
      expect(await conditions()).toContainEqual(
        expect.objectContaining({ type: "Updating", reason: "InPlaceUpdateFailed" }),
      ),
    );
    expect((await user.start("status").done).stdout).toContain("no-such-flag");

    await override({ kubeadm: withArgument("max-pods", "77") });
    const { machines } = JSON.parse((await user.start("status", "-o", "json").done).stdout);
    await plane.run("delete", "machine", machines.find(({ node }) => node === name).name, "--timeout=5m");
    await user.capd("wait");
    expect(await worker()).not.toBe(name);
  });

  test("what cannot be done in place is rolled, and an Event says why", async () => {
    const name = await worker();
    await override({ kubeadm: withArgument("max-pods", "77"), machine: { resources: { cpu: 1 } } });
    await inTime(async () => {
      expect((await (await user.api()).nodes()).workers).toEqual([expect.not.stringMatching(name)]);
      const events = await plane.list("events", "--field-selector=reason=NotUpdatedInPlace");
      expect(events.map(({ message }) => message).join()).toMatch(
        /spec.resources of its infrastructure changes/,
      );
    });
  });
});
