import assert from "node:assert/strict";
import { oneOf, refused, same } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

export const limits: Topic<Fixture> = {
  async "a container gets the limit of open files that it asks for"({ runtime, ctx, run, lacks }) {
    const spec = { openFiles: 1234 };
    if (await lacks("fileLimits", () => run("a", spec))) return;
    const { stdout } = await runtime.exec(await run("a", spec), { argv: ["cat", "/proc/1/limits"] }, ctx);
    assert.match(stdout.toString(), /Max open files +1234 +1234/);
  },

  async "a container's cgroup has the limits that it asks for, and bad ones make nothing"(fixture) {
    const { runtime, ctx, run, create, id } = fixture;
    for (const bad of [{ cpus: 0 }, { memoryBytes: -1 }])
      await refused(create("a", { limits: bad }), "InvalidInput");
    same(await runtime.list({ contract: id }, ctx), []);
    const memoryBytes = 64 * 2 ** 20;
    const name = await run("a", { limits: { cpus: 0.5, memoryBytes } });
    /** Those of the files that exist, on one line. */
    const read = async (...files: string[]): Promise<string> => {
      const argv = ["cat", ...files.map((file) => `/sys/fs/cgroup/${file}`)];
      return (await runtime.exec(name, { argv }, ctx)).stdout.toString().trim().replace("\n", " ");
    };
    // The name under cgroup v2 comes first, then those under v1.
    assert.equal(await read("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"), "50000 100000");
    assert.equal(await read("memory.max", "memory/memory.limit_in_bytes"), `${memoryBytes}`);
    // A kernel that does not count swap has neither file.
    oneOf(await read("memory.swap.max"), ["0", ""]);
    oneOf(await read("memory/memory.memsw.limit_in_bytes"), [`${memoryBytes}`, ""]);
  },
};
