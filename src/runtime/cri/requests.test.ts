import { expect, test } from "vitest";
import { checkTargets } from "../pods.js";
import { Layout } from "./layout.js";
import { oneShotConfig, mainConfig } from "./requests.js";

const recordWith = (mounts) => ({ format: 1, id: "1", name: "a", image: "a:1", network: "capd", mounts });
const volume = (target) => ({ type: "volume", target });

test.each(["/var", "/var/lib/containerd/capd/container-1/shared/x", "/etc"])(
  "a one-shot container sees the image's own %s, and can write to the volume for it",
  (target) => {
    const record = recordWith([{ type: "tmpfs", target: "/run" }, volume(target)]);
    const layout = new Layout("/var/lib/containerd/capd", record);
    const { mounts } = oneShotConfig(record, layout, "seed", []);
    const overlaps = ({ containerPath: path }) => path.startsWith(target) || target.startsWith(path);
    expect(mounts.filter(overlaps)).toEqual([]);
    expect(mounts.map(({ hostPath }) => hostPath)).toContain(layout.inVolume(`${target}/.`));
  },
);

test.each(["/", "/var/..", "/.capd", "/.capd/files", "//.capd-volumes/0"])(
  "a mount at %s is refused",
  (at) => {
    expect(() => checkTargets([volume("/var"), volume(at)], "CRI")).toThrow(
      `nothing can be mounted at ${at}`,
    );
  },
);

test("a spec's own hosts and resolver files are the only mounts there, and are not written over", () => {
  const targets = ["/etc/hosts", "/etc/resolv.conf"];
  const binds = targets.map((target) => ({ type: "bind", source: `/mine${target}`, target }));
  const record = { ...recordWith(binds), access: "system" };
  const boot = { attempt: 0, env: {}, staged: ["/etc/hosts"], resolver: "/run/resolv.conf" };
  const { mounts } = mainConfig(record, new Layout("/capd", record), boot);
  expect(mounts.map(({ hostPath }) => hostPath)).toEqual([
    "/capd/container-1/shared",
    "/mine/etc/hosts",
    "/mine/etc/resolv.conf",
  ]);
});
