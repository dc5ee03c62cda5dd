import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { collect } from "../../base/streams.js";
import { contains, oneOf, refused } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

export const engine: Topic<Fixture> = {
  async "reports the engine's size and platform"({ runtime, ctx }) {
    const { cpus, memoryBytes, architecture, socketMountPath } = await runtime.info(ctx);
    assert.ok(typeof cpus === "number" && cpus > 0, `it reports ${cpus} CPUs`);
    assert.ok(typeof memoryBytes === "number" && memoryBytes > 2 ** 28, `it reports ${memoryBytes} bytes`);
    oneOf(architecture, ["amd64", "arm64", "s390x", "ppc64le"]);
    assert.match(socketMountPath, /^\//);
  },

  async "a name in use and a missing image have codes of their own"({ runtime, ctx, create }) {
    await create("a");
    await refused(create("a"), "NameInUse");
    const image = "localhost:1/capd/absent:1";
    await refused(create("b", { image }), "ImageUnavailable");
    contains((await refused(runtime.ensureImage(image, ctx), "ImageUnavailable")).message, image);
  },

  async "an image that is there is not pulled, and can be exported"({ runtime, ctx, image, lacks }) {
    await runtime.ensureImage(image, ctx, () => assert.fail("it pulled"));
    if (await lacks("exportImage", () => runtime.exportImage(image, ctx))) return;
    const archive = await collect(await runtime.exportImage(image, ctx));
    assert.equal(archive.subarray(257, 262).toString(), "ustar");
    assert.ok(archive.includes("manifest.json"), "the archive has no manifest.json");
  },

  async "an exported image is imported under its name, and keeps its id"({ runtime, ctx, image, lacks }) {
    const id = await runtime.imageId(image, ctx);
    assert.match(id ?? "", /^sha256:[0-9a-f]{64}$/);
    assert.equal(await runtime.imageId("localhost:1/capd/absent:1", ctx), undefined);
    const nonsense = (): Promise<unknown> =>
      runtime.importImages(Readable.from([Buffer.alloc(2048, "x")]), ctx);
    if (await lacks("exportImage", nonsense)) return;
    await refused(nonsense(), "InvalidInput");
    const [name = "", ...more] = await runtime.importImages(await runtime.exportImage(image, ctx), ctx);
    assert.deepEqual([await runtime.imageId(name, ctx), more], [id, []]);
  },
};
