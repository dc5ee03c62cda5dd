// An upgrade in place beside a rollout, in turn, on real nodes. See docs/performance.md.
import { expect, onTestFinished, test } from "vitest";
import { hasEngine } from "../e2e/support/engine.js";
import { User } from "../e2e/support/user.js";
import { DEFAULT_VERSION } from "../src/local/spec/defaults.js";
import { ROUNDS, Times } from "./times.js";

const WAYS = { "in place": ["--in-place"], "by rollout": [] };

test.runIf(hasEngine)("an upgrade in place beside a rollout", async () => {
  const [user, times] = [new User(), new Times()];
  onTestFinished(() => user.leave());
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, flags] of Object.entries(WAYS)) {
      await user.capd(..."up --version v1.36.4 --control-planes 3 --workers 1".split(" "));
      await times.of(name, () =>
        user.capd("upgrade", "--version", DEFAULT_VERSION, "--wait", "20m", ...flags),
      );
      const nodes = await (await user.api()).list("/api/v1/nodes");
      expect(nodes.map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(
        Array(4).fill(DEFAULT_VERSION),
      );
      await user.capd("down", "--all");
    }
  }
  console.info(String(times));
});
