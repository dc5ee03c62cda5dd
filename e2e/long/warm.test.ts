import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { startCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import type { Api } from "../support/api.js";
import { ctx, engineContents, hasEngine, runtime } from "../support/engine.js";
import { User } from "../support/user.js";

const MAPS = "/api/v1/namespaces/default/configmaps";
const write = (api: Api, name: string) => api.text("POST", MAPS, { metadata: { name } });
const names = (objects) => objects.map(({ metadata }) => metadata.name);
const nodeIds = async () => (await runtime.list({ [LABEL.role]: "control-plane" }, ctx)).map(({ id }) => id);

// One story, in order.
describe.skipIf(!hasEngine)("clusters that are kept warm", () => {
  let user: User, empty: string[], first: string[], earlier: Api;
  const listed = async () => (await user.json("ls")).map(({ state, kept }) => [state, kept]);
  const maps = async () => names(await (await user.api()).list(MAPS));

  beforeAll(async () => void ([user, empty] = [new User(), await engineContents()]));
  afterAll(() => user.leave());

  test("`down` parks what `up --park` made, and the next `up` hands it out as it first was", async () => {
    await user.capd("up", "--park");
    [first, earlier] = [await nodeIds(), await user.api()];
    await write(earlier, "mine");
    await earlier.text("POST", "/api/v1/namespaces", { metadata: { name: "mine" } });
    await user.capd("snapshot");
    expect((await user.capd("down")).stderr).toContain("The cluster capd is parked.");
    expect((await user.capd("down")).stderr).toContain("The cluster capd is parked.");
    expect((await user.capd("ls")).stdout).toContain("parked");
    expect(readFileSync(user.kubeconfig, "utf8")).not.toContain("capd-capd");

    const { stderr } = await user.capd("up", "--park");
    expect(stderr).toContain("Taking up the parked capd");
    expect(stderr).not.toContain("Restoring");
    expect([await nodeIds(), await maps(), await listed()]).toEqual([
      first,
      ["kube-root-ca.crt"],
      [["Ready", undefined]],
    ]);
    expect(names(await earlier.list("/api/v1/namespaces"))).not.toContain("mine");
    expect((await user.start("restore").done).stderr).toContain("has no snapshot default");
  });

  test("what is written to it while it is parked is gone too", async () => {
    await user.capd("down");
    await write(earlier, "late");
    await user.capd("up", "--park");
    expect([await nodeIds(), await maps()]).toEqual([first, ["kube-root-ca.crt"]]);
  });

  test("one that is stopped is parked as it is, and put back when it starts", async () => {
    await write(earlier, "before-the-stop");
    await user.capd("stop");
    await user.capd("down");
    expect(await listed()).toEqual([["Stopped", "parked"]]);
    await user.capd("up", "--park");
    expect([await nodeIds(), await maps()]).toEqual([first, ["kube-root-ca.crt"]]);
  });

  test("other options make it anew, and one whose machines have changed is deleted", async () => {
    await user.capd("down", "--wait", "0");
    await user.capd("up", "--park", "--no-storage");
    expect(await nodeIds()).toHaveLength(1);
    expect(await nodeIds()).not.toEqual(first);
    await user.capd("scale", "--group", "more", "--replicas", "0");
    expect((await user.capd("down")).stderr).toContain("its machines, groups or ports have changed");
    expect([await listed(), await nodeIds()]).toEqual([[], []]);
  });

  test("a spare is Ready before a test asks, goes with that test, and has a successor", async () => {
    const options = { spares: 1, home: user.env.CAPD_HOME };
    await (await startCluster(options)).stop();
    await until(async () => expect(await listed()).toEqual([["Ready", "spare"]]), 300_000, 1000);
    const [{ name }] = await user.json("ls");

    const cluster = await startCluster(options);
    expect(cluster.name).toBe(name);
    expect(await cluster.status()).toMatchObject({ state: "Ready", kept: undefined });
    await cluster.stop();
    const left = await user.json("ls");
    expect(left).toMatchObject([{ kept: "spare" }]);
    expect(left[0].name).not.toBe(name);

    await user.capd("down", "--all");
    expect(await engineContents()).toEqual(empty);
  });
});
