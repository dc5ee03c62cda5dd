import { expect, test } from "vitest";
import { autoscalerFlags, imageFor, parseFlags } from "./flags.js";

test("each minor version has its own image, and one that is too old has none", () => {
  expect(["v1.33.4", "v1.40.2"].map((version) => imageFor(version).split(":")[1])).toEqual([
    "v1.33.6",
    "v1.40.0",
  ]);
  expect(() => imageFor("v1.29.0")).toThrow("no published autoscaler for Kubernetes v1.29.0");
});

test("the user's flags replace ours of the same name, and keep their text", () => {
  const own = parseFlags(["--scan-interval=1m", "v=4", "leader-elect", "note=a b=$c"]);
  const flags = autoscalerFlags(
    { metadata: { name: "c", namespace: "n" } },
    { management: "m", workload: "w" },
    own,
  );
  expect(flags.filter((flag) => /^--(scan-interval|v|leader-elect|note)\b/.test(flag))).toEqual([
    "--scan-interval=1m",
    "--v=4",
    "--leader-elect",
    "--note=a b=$c",
  ]);
  expect(flags).toEqual(
    expect.arrayContaining([
      "--cloud-config=m",
      "--kubeconfig=w",
      "--node-group-auto-discovery=clusterapi:namespace=n,clusterName=c",
    ]),
  );
});
