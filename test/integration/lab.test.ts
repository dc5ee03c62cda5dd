import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";

/** Runs a script with the lab's functions and an empty /run of its own, so that a running lab is not touched. */
const apart = (script: string) =>
  spawnSync(
    "unshare",
    [
      "--mount",
      "bash",
      "-ec",
      `mount -t tmpfs run /run; . "$0"; ${script}`,
      packagePath("scripts/lab/engine.sh"),
    ],
    { encoding: "utf8" },
  );
const hasNamespaces = apart("ip netns add probe").status === 0;

test.runIf(hasNamespaces)("the lab replaces a namespace's file that outlived a reboot, once", () => {
  const { stdout, stderr } = apart(`
    mkdir /run/netns; touch "/run/netns/$NAMESPACE"
    make_namespace
    ip -n "$NAMESPACE" address add 192.0.2.1/32 dev lo
    make_namespace
    ip -n "$NAMESPACE" -brief address`);
  expect(stderr).toBe("");
  expect(stdout).toContain("192.0.2.1/32");
});
