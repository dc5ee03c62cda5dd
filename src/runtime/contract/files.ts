import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { refused } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

export const files: Topic<Fixture> = {
  async "files go in before and after the start, into a volume too, and come out unchanged"(fixture) {
    const { runtime, ctx, create } = fixture;
    const { name } = await create("a", { mounts: [{ type: "volume", target: "/data" }] });
    const [path, content] = ["/data/new dir/é.bin", randomBytes(70_000)];
    await runtime.putFiles(name, [{ path, content, mode: 0o600 }], ctx);
    await runtime.start(name, ctx);
    await runtime.putFiles(name, [{ path: "/etc/later", content: "", mode: 0o644 }], ctx);
    const { stdout } = await runtime.exec(name, { argv: ["cat", path] }, ctx);
    assert.ok(stdout.equals(content), "the container sees other content");
    assert.ok((await runtime.getFile(name, path, ctx))?.equals(content), "getFile gives other content");
    assert.equal((await runtime.getFile(name, "/etc/later", ctx))?.length, 0);
    assert.equal(await runtime.getFile(name, "/etc/absent", ctx), undefined);
    await refused(runtime.getFile(`${name}-not`, "/etc/later", ctx), "NotFound");
    await refused(runtime.putFiles(name, [{ path: "/a/../b", content, mode: 0o600 }], ctx), "InvalidInput");
  },

  async "a file joins what the image holds in a privileged container's volume"({
    runtime,
    ctx,
    create,
    run,
  }) {
    const { name } = await create("a", { access: "system", mounts: [{ type: "volume", target: "/etc" }] });
    await runtime.putFiles(name, [{ path: "/etc/capd/early", content: "yes", mode: 0o600 }], ctx);
    await runtime.start(name, ctx);
    assert.equal((await runtime.getFile(name, "/etc/capd/early", ctx))?.toString(), "yes");
    const original = await runtime.getFile(await run("b"), "/etc/passwd", ctx);
    assert.deepEqual(await runtime.getFile(name, "/etc/passwd", ctx), original);
  },

  async "files go into a stopped container, and into its volume"({ runtime, ctx, run }) {
    const name = await run("a", { mounts: [{ type: "volume", target: "/var" }] });
    const paths = ["/var/lib/capd/later", "/etc/later"];
    await runtime.stop(name, ctx);
    await runtime.putFiles(
      name,
      paths.map((path) => ({ path, content: path, mode: 0o644 })),
      ctx,
    );
    await runtime.start(name, ctx);
    for (const path of paths) assert.equal((await runtime.getFile(name, path, ctx))?.toString(), path);
  },

  async "a user reads what was put into a volume under /var/run/secrets"({ runtime, ctx, create }) {
    const target = "/var/run/secrets/capd/account";
    const { name } = await create("a", { user: "65532:65532", mounts: [{ type: "volume", target }] });
    await runtime.putFiles(name, [{ path: `${target}/token`, content: "yes", mode: 0o644 }], ctx);
    await runtime.start(name, ctx);
    const { stdout } = await runtime.exec(name, { argv: ["cat", `${target}/token`] }, ctx);
    assert.equal(stdout.toString(), "yes");
  },

  async "a named volume outlives its container, until it is removed itself"({ runtime, ctx, run, id }) {
    const next = (): Promise<string> => run("a", { mounts: [{ type: "volume", name: id, target: "/data" }] });
    const name = await next();
    await runtime.putFiles(name, [{ path: "/data/kept", content: "yes", mode: 0o644 }], ctx);
    await runtime.remove(name, ctx);
    assert.equal((await runtime.getFile(await next(), "/data/kept", ctx))?.toString(), "yes");
    await runtime.remove(name, ctx);
    await runtime.removeVolume(id, ctx);
    assert.equal(await runtime.getFile(await next(), "/data/kept", ctx), undefined);
  },
};
