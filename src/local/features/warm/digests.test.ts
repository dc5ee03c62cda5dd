import { expect, test } from "vitest";
import { testContext } from "../../../../test/support/context.js";
import { checkSpec } from "../../spec/check.js";
import { contentDigest, optionsDigest } from "./digests.js";

async function digestOf(input, image = "sha256:a") {
  return optionsDigest(
    { runtime: { imageId: async () => image } },
    await checkSpec(input, {}),
    testContext(),
  );
}

test("options are the same whether defaults are given or not, and wherever the context goes", async () => {
  const given = { version: "1.37.0", workers: 0, controlPlanes: 1, cni: "builtin", context: "x", waitMs: 1 };
  expect(await digestOf(given)).toBe(await digestOf({}));
});

test("any other option, or a rebuilt node image, is another cluster", async () => {
  const others = [{ workers: 1 }, { cni: "none" }, { ports: [80] }, { groups: [{ name: "a" }] }, {}];
  const all = await Promise.all([...others.map((input) => digestOf(input)), digestOf({}, "sha256:b")]);
  expect(new Set(all).size).toBe(all.length);
});

test.each([
  ["certificatesigningrequests/a", false, false],
  ["secrets/kube-system/bootstrap-token-abcdef", false, false],
  ["minions/a", true, false],
  ["pods/kube-system/a", true, false],
  ["configmaps/kube-public/cluster-info", true, false],
  ["configmaps/kube-public/cluster-info-2", true, true],
  ["secrets/default/bootstrap-token-abcdef", true, true],
])("in a parked cluster, %s shows when it is made: %s, and when it is changed: %s", (key, made, changed) => {
  const [absent, first, second] = [{}, ...["1", "2"].map((value) => ({ [`/registry/${key}`]: value }))].map(
    contentDigest,
  );
  expect([first !== absent, second !== first]).toEqual([made, changed]);
});
