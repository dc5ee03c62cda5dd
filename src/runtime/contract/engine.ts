import assert from "node:assert/strict";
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
};
