import { expect, test } from "vitest";
import { noSuchCluster } from "./find-cluster.js";

const clusters = ["default/dev", "default/web-1", "default/web-2", "team/staging"].map((key) => {
  const [namespace, name] = key.split("/");
  return { metadata: { namespace, name } };
});

test.each([
  [{ name: "dve" }, "Did you mean dev? "],
  [{ name: "DEV" }, "Did you mean dev? "],
  [{ name: "stagin" }, "Did you mean staging? "],
  [{ name: "web-3" }, "Did you mean web-1 or web-2? "],
  [{ name: "web1" }, "Did you mean web-1? "],
  [{ name: "staging", namespace: "default" }, "Did you mean staging --namespace team? "],
  [{ name: "capd" }, ""],
  [{ name: "" }, ""],
])("for the cluster %j the guess is %j", (wanted, guess) => {
  expect(noSuchCluster(clusters, wanted).remedy).toBe(
    `${guess}The clusters are: dev, web-1, web-2, team/staging.`,
  );
});
