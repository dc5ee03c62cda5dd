import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { hastyClock, scratch, testContext } from "../../test/support/context.js";
import { FakeEngine, NODE_IMAGE } from "../../test/support/fake-images.js";
import { launch } from "../network/launch.js";
import { importImage, preloadImage } from "./preload.js";

const DIGEST = `sha256:${"1".repeat(64)}`;

async function node(image: string) {
  const [engine, ctx] = [new FakeEngine(), testContext(hastyClock)];
  await launch(engine, { spec: { name: "n", image: NODE_IMAGE, labels: {}, network: "net" } }, ctx);
  /** Gives the name new content, and resolves to its id. */
  const build = () => (engine.images.set(image, {}), engine.imageId(image, ctx));
  const preload = () => preloadImage(engine, "n", image, ctx);
  return { engine, ctx, build, preload, held: engine.containerd.imagesOf("n") };
}

test.each([0, 3])("an image asked for by digest gets that name, with CRI %i checks behind", async (lag) => {
  const { engine, build, preload, held } = await node(`localhost:5001/shop:dev@${DIGEST}`);
  engine.containerd.lag = lag;
  const id = await build();
  await preload();
  expect(held.get(`localhost:5001/shop@${DIGEST}`).id).toBe(id);
  expect([...held.keys()].filter((name) => !name.startsWith("localhost:5001/shop@"))).toEqual([id]);
});

test("each build that Podman keeps under localhost/ gets the name that a kubelet looks for", async () => {
  const { engine, build, preload, held } = await node("shop:dev");
  engine.containerd.nameInArchive = (image) => `localhost/${image}`;
  for (const _ of [1, 2]) {
    const id = await build();
    await preload();
    expect([held.get("docker.io/library/shop:dev").id, held.get("localhost/shop:dev").id]).toEqual([id, id]);
  }
});

test("an engine's id may be that of the manifest", async () => {
  const image = `shop@${DIGEST}`;
  const { engine, ctx, build, held } = await node(image);
  const id = await build();
  const wanted = `docker.io/library/${image}`;
  const manifest = `sha256:${"2".repeat(64)}`;
  engine.containerd.import = () => (held.set(`docker.io/library/shop@${manifest}`, { id, manifest }), 0);
  engine.containerd.inspect = ({ stdout }) => {
    stdout(JSON.stringify({ status: { id, repoDigests: [...held.keys()] } }));
    return held.has(wanted) ? 0 : 1;
  };
  await importImage(engine, "n", image, manifest, await engine.exportImage(image, ctx), ctx);
  expect(held.get(wanted).id).toBe(id);
});

test("an import that leaves the kubelet without the image is an error", async () => {
  const { engine, build, preload } = await node("shop:dev");
  engine.containerd.lag = Infinity;
  await build();
  await expect(preload()).rejects.toMatchObject({
    code: "ImageUnavailable",
    message: "n does not have the image shop:dev after importing it",
    remedy: expect.stringContaining("platform"),
  });
});

test.runIf(process.platform === "linux").each([
  ["--digests --local --platform", true],
  ["--digests --platform", false],
])("a ctr that knows %s is told the node's platform, and --local is %s", async (help, local) => {
  const { engine, build, preload } = await node("shop:dev");
  const imports = vi.spyOn(engine.containerd, "import");
  await build();
  await preload();
  const [program, ...args] = imports.mock.calls[0][0].argv;
  const root = scratch();
  writeFileSync(
    join(root, "ctr"),
    `#!/bin/sh\nif [ "$3" = --help ]; then echo '${help}'; else echo "$*"; fi\n`,
    { mode: 0o755 },
  );
  const call = execFileSync(program, args, {
    env: { PATH: `${root}:${process.env.PATH}` },
    stdio: "pipe",
  }).toString();
  expect(call).toContain(`--platform linux/${machine()} `);
  expect(call.includes("--local")).toBe(local);
});
