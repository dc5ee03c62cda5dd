import assert from "node:assert/strict";
import { collect } from "../../base/streams.js";
import type { ContainerSpec, Mount } from "../types.js";
import { contains, same } from "./assertions.js";
import type { Topic } from "./case.js";
import type { Fixture } from "./fixture.js";

/** The fields of a spec that only the container's processes can see. */

const CAP_SYS_ADMIN = 21n;

/** What the main process of a new container reads in these files. */
async function seenBy(
  fixture: Fixture,
  name: string,
  spec: Partial<ContainerSpec>,
  ...paths: string[]
): Promise<string> {
  const { runtime, ctx, run, reaches } = fixture;
  const container = await run(name, { ...spec, command: ["cat", ...paths] });
  await reaches(container, "exited");
  return (await collect(await runtime.logs(container, { from: "boot" }, ctx)))
    .toString()
    .replaceAll("\r", "");
}

/** The one on top at `target`. `root` is its directory in its own file system. */
function mountAt(mountinfo: string, target: string): { root: string; readOnly: boolean } {
  const [, , , root = "", , options = ""] =
    mountinfo
      .split("\n")
      .map((line) => line.split(" "))
      .findLast((fields) => fields[4] === target) ?? assert.fail(`nothing is mounted at ${target}`);
  return { root, readOnly: options.split(",").includes("ro") };
}

export const spec: Topic<Fixture> = {
  async "a container has its hostname, its sysctls and its user"(fixture) {
    const settings = {
      hostname: "chosen-name",
      sysctls: { "net.ipv4.ip_default_ttl": "77" },
      user: "1234:5678",
    };
    const paths = ["/proc/sys/kernel/hostname", "/proc/sys/net/ipv4/ip_default_ttl", "/proc/self/status"];
    const seen = await seenBy(fixture, "a", settings, ...paths);
    same(seen.split("\n").slice(0, 2), ["chosen-name", "77"]);
    contains(seen, "\nUid:\t1234\t");
    contains(seen, "\nGid:\t5678\t");
  },

  async "a file is root's, and has its mode"({ runtime, ctx, create }) {
    const { name } = await create("a", { user: "1234" });
    const files = [0o600, 0o644].map((mode) => ({
      path: `/etc/mode-${mode.toString(8)}`,
      content: "x",
      mode,
    }));
    await runtime.putFiles(name, files, ctx);
    await runtime.start(name, ctx);
    const { stdout, stderr } = await runtime.exec(
      name,
      { argv: ["cat", ...files.map(({ path }) => path)] },
      ctx,
    );
    same([stdout.toString(), stderr.toString()], ["x", "cat: /etc/mode-600: Permission denied\n"]);
  },

  async "each kind of mount is in its place, and a missing source is made on request"(fixture) {
    const { runtime, ctx, run, id } = fixture;
    const mounts: Mount[] = [
      { type: "bind", source: `/tmp/${id}`, target: "/made", createSource: true },
      { type: "bind", source: "/tmp", target: "/read-only", readOnly: true },
      { type: "tmpfs", target: "/scratch" },
      { type: "volume", target: "/data" },
    ];
    try {
      const seen = await seenBy(fixture, "a", { mounts, access: "host-files" }, "/proc/self/mountinfo");
      same(
        mounts.map(({ target }) => mountAt(seen, target).readOnly),
        [false, true, false, false],
      );
      contains(mountAt(seen, "/made").root, `/${id}`);
    } finally {
      const cleaner = await run("b", {
        mounts: [{ type: "bind", source: "/tmp", target: "/host" }],
        access: "host-files",
      });
      // An image may lack it. Then an empty directory stays.
      await runtime.exec(cleaner, { argv: ["rmdir", `/host/${id}`] }, ctx).catch(() => undefined);
    }
  },

  async "only a privileged container may administer its system"(fixture) {
    const may = async (name: string, access: ContainerSpec["access"]): Promise<boolean> => {
      const status = await seenBy(fixture, name, { access }, "/proc/self/status");
      const [, bits = "0"] = /^CapEff:\t(\w+)$/m.exec(status) ?? [];
      return ((BigInt(`0x${bits}`) >> CAP_SYS_ADMIN) & 1n) === 1n;
    };
    same(
      [await may("a", undefined), await may("b", "host-files"), await may("c", "system")],
      [false, false, true],
    );
  },
};
