import { expect, test } from "vitest";
import { testContext } from "../../../test/support/context.js";
import { clusterLabels } from "../../base/labels.js";
import { FakeRuntime } from "../../runtime/fake/runtime.js";
import { storageVolumeName } from "../../runtime/names.js";
import { removeWithStorage } from "./removal.js";

async function setUp() {
  const [runtime, ctx] = [new FakeRuntime(), testContext()];
  runtime.images.set("image", {});
  const create = (name, id, role) =>
    runtime.create(
      {
        name,
        image: "image",
        labels: clusterLabels({ id, name: id, namespace: "default" }, role),
        mounts: role === "worker" ? [{ type: "volume", name: storageVolumeName(id), target: "/data" }] : [],
      },
      ctx,
    );
  const a = [await create("a-lb", "a", "external-load-balancer"), await create("a-1", "a", "worker")];
  const b = [await create("b-1", "b", "worker"), await create("b-2", "b", "worker")];
  return { runtime, ctx, a, b };
}

test("shared storage goes with a cluster's last node, and no sooner", async () => {
  const { runtime, ctx, a, b } = await setUp();
  await removeWithStorage(runtime, [...a, b[0]], ctx);
  expect([[...runtime.containers.keys()], [...runtime.volumes.keys()]]).toEqual([
    ["b-2"],
    ["capd-storage-b"],
  ]);
});

test("if the volume cannot be removed, a container is left that leads a second call to it", async () => {
  const { runtime, ctx, a } = await setUp();
  runtime.before = (method) => {
    if (method === "removeVolume") throw new Error("busy");
  };
  await expect(removeWithStorage(runtime, a, ctx)).rejects.toThrow("busy");
  expect(runtime.containers.has("a-lb")).toBe(true);
  runtime.before = () => undefined;
  await removeWithStorage(runtime, [a[0]], ctx);
  expect([runtime.containers.has("a-lb"), runtime.volumes.has("capd-storage-a")]).toEqual([false, false]);
});
