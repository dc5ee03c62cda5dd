import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CLUSTER_CLASSES, CLUSTERS } from "../../src/api/core.js";
import { Discovery } from "../../src/kube/discovery.js";
import { applyChecked, classObjects } from "../../src/local/plane/apply.js";
import { HostPlane } from "../support/host-plane.js";
import { hasLabPrograms } from "../support/prerequisites.js";

describe.skipIf(!hasLabPrograms())("a Cluster that comes with its ClusterClass", () => {
  const plane = new HostPlane();
  beforeAll(() => plane.start());
  afterAll(() => plane.stop());

  /** Our class under another name, and a Cluster of it with these variables. */
  async function manifests(name, variables) {
    const parts = JSON.parse(JSON.stringify(await classObjects("capd-v1")).replaceAll("capd-v1", name));
    const topology = { classRef: { name }, version: "v1.37.0", variables };
    const { apiVersion, kind } = CLUSTERS;
    const object = { apiVersion, kind, metadata: { name }, spec: { paused: true, topology } };
    return [...parts, { object, where: "cluster.yaml:1" }];
  }
  const apply = (objects) => applyChecked(plane.client, objects, "default", plane.ctx);
  async function stored(objects) {
    const { client, ctx } = plane;
    const discovery = new Discovery(client);
    const get = async ({ object }) =>
      client.get(await discovery.find(object, ctx), { ...object.metadata, namespace: "default" }, ctx);
    return (await Promise.all(objects.map(get))).flatMap((object) => object?.kind ?? []);
  }

  test("is stored with all of it", async () => {
    const objects = await manifests("good", undefined);
    await apply(objects);
    expect(await stored(objects)).toEqual(objects.map(({ object }) => object.kind));
  });

  test("is refused for a variable that the class lacks, and nothing stays", async () => {
    const objects = await manifests("bad", [{ name: "colour", value: "red" }]);
    await expect(apply(objects)).rejects.toThrow(/cluster\.yaml:1: Cluster bad: .*colour/);
    expect(await stored(objects)).toEqual([]);
  });

  test("leaves a template that was there before, when it is refused", async () => {
    const objects = await manifests("again", "not a list");
    await apply(objects.slice(0, 1));
    await expect(apply(objects)).rejects.toThrow(/cluster\.yaml:1: Cluster again: /);
    expect(await stored(objects)).toEqual([objects[0].object.kind]);
  });

  test("is not stored if its class is refused", async () => {
    const objects = await manifests("broken", undefined);
    objects.find(({ object }) => object.kind === CLUSTER_CLASSES.kind).object.spec.colour = "red";
    await expect(apply(objects)).rejects.toThrow(/ClusterClass broken: .*colour/);
    expect(await stored(objects)).toEqual([]);
  });
});
