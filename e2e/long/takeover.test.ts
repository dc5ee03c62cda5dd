import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { until } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { Api } from "../support/api.js";
import { ctx, engineContents, hasEngine, runtime } from "../support/engine.js";
import { buildRelease } from "../support/release.js";
import { CAPD, User } from "../support/user.js";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";

// One story, in order.
describe.skipIf(!hasEngine)("what release 0.1.0 has made is taken over", () => {
  let release, user: User, config: string, empty: string[], made, api: Api;

  /** Any rollout changes one of these. */
  async function machinery() {
    const plane = await user.api("--management");
    const uids = async (kind: string) =>
      (await plane.list(`/apis/cluster.x-k8s.io/v1beta2/${kind}`)).map(({ metadata }) => metadata.uid);
    const containers = await runtime.list({ [LABEL.cluster]: "old" }, ctx);
    return {
      machines: await uids("machines"),
      machineSets: await uids("machinesets"),
      containers: containers.map(({ id }) => id).toSorted(),
    };
  }
  const managerId = async () => (await runtime.list({ [LABEL.part]: "infrastructure-docker" }, ctx))[0].id;
  const notes = async () => (await api.list(CONFIG_MAPS)).map(({ metadata }) => metadata.name);

  beforeAll(async () => {
    [release, user, empty] = [await buildRelease(), new User(), await engineContents()];
    user.program = release.program;
    config = user.write(
      "capd.yaml",
      `name: old
workers: 1
ports: ["${await freePort()}:30080"]
registry: ${await freePort()}
apiServerFlags: { v: 1 }
groups: [{ name: many, replicas: 2, simulated: true, labels: { tier: cheap } }]
`,
    );
    await user.capd("up", "--config", config);
    api = new Api(readFileSync(user.kubeconfig, "utf8"));
    await api.text("POST", CONFIG_MAPS, { metadata: { name: "before" } });
    await user.capd("snapshot", "old");
    await api.text("POST", CONFIG_MAPS, { metadata: { name: "after" } });
    made = {
      view: await user.json("status", "old"),
      machinery: await machinery(),
      manager: await managerId(),
    };
    user.program = CAPD;
  });
  afterAll(async () => {
    await user.leave();
    release[Symbol.dispose]();
  });

  test("commands read it, and wait for it, under the old manager", async () => {
    expect(await user.json("status", "old")).toMatchObject(made.view);
    expect(await user.json("wait", "old")).toMatchObject([{ state: "Ready" }]);
    expect(await managerId()).toBe(made.manager);
  });

  test("the same `up` replaces the manager, and no machine or context", async () => {
    const contexts = readFileSync(user.kubeconfig, "utf8");
    expect(await user.json("up", "--config", config)).toMatchObject([made.view]);
    expect(await managerId()).not.toBe(made.manager);
    expect(await machinery()).toEqual(made.machinery);
    expect(readFileSync(user.kubeconfig, "utf8")).toBe(contexts);
  });

  test("its snapshot is restored", async () => {
    await user.capd("restore", "old");
    expect(await notes()).toEqual(["before", "kube-root-ca.crt"]);
  });

  test("it stops and starts with the machines that it had", async () => {
    await user.capd("stop", "--all");
    await user.capd("start", "--all");
    await until(async () => expect(await api.size()).toEqual({ controlPlanes: 1, workers: 3, notReady: 0 }));
    expect(await machinery()).toEqual(made.machinery);
  });

  test("it grows, and goes with nothing left", async () => {
    await user.capd("scale", "old", "--workers", "2");
    expect((await machinery()).containers).toEqual(expect.arrayContaining(made.machinery.containers));
    expect(await api.size()).toEqual({ controlPlanes: 1, workers: 4, notReady: 0 });
    await user.capd("down", "old");
    expect(await runtime.list({ [LABEL.cluster]: true }, ctx)).toEqual([]);
    expect(readFileSync(user.kubeconfig, "utf8")).not.toContain("capd-old");
    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(empty);
  });
});
