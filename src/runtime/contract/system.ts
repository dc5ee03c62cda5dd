import { same } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

/** Containers with `access: "system"`, as nodes are. */
export const system: Topic<Fixture> = {
  async "a privileged container's volumes start as its image is, wherever the engine keeps its data"(
    fixture,
  ) {
    const { runtime, ctx, run } = fixture;
    const targets = ["/var", "/var/lib", "/etc", "/tmp", "/home", "/absent"];
    const mounts = targets.map((target) => ({ type: "volume" as const, target }));
    const [plain, node] = [await run("a"), await run("b", { access: "system", mounts })];
    const read = async (name: string, path: string): Promise<string> =>
      (await runtime.exec(name, { argv: ["cat", path] }, ctx)).stdout.toString();
    for (const path of ["/etc/passwd", "/var/lib/dpkg/status"])
      same(await read(node, path), await read(plain, path));
    const files = targets.map((target) => ({ path: `${target}/own`, content: target, mode: 0o644 }));
    await runtime.putFiles(node, files, ctx);
    for (const { path, content } of files) same(await read(node, path), content);
  },

  async "exec in a privileged container has no terminal, and gives both outputs byte for byte"(fixture) {
    const { runtime, ctx, run } = fixture;
    const name = await run("a", { access: "system" });
    const missing = "cat: /absent: No such file or directory\n";
    for (const [request, expected] of [
      [{ argv: ["echo", "a"] }, [0, "a\n", ""]],
      [{ argv: ["cat", "/absent"] }, [1, "", missing]],
      [{ argv: ["cat", "-", "/absent"], stdin: Buffer.from("a\r\n\nb") }, [1, "a\r\n\nb", missing]],
    ] as const) {
      const { exitCode, stdout, stderr } = await runtime.exec(name, request, ctx);
      same([exitCode, stdout.toString(), stderr.toString()], [...expected]);
    }
  },
};
