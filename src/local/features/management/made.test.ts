import { expect, test } from "vitest";
import { testContext } from "../../../../test/support/context.js";
import { LABEL } from "../../../base/labels.js";
import { makerLabel, warnOfClustersMade } from "./made.js";

test("only the clusters that this management cluster made are named, or with none given, those of the plane's", async () => {
  const [hub, other] = [{ metadata: { uid: "u1" } }, { metadata: { uid: "u2" } }];
  const containers = [
    ["hub-lb", "hub", "plane"],
    ["a-node", "a", makerLabel("plane", hub)],
    ["a-lb", "a", makerLabel("plane", hub)],
    ["b-lb", "b", makerLabel("plane", other)],
    ["c-lb", "c", makerLabel("plane2", hub)],
  ].map(([name, cluster, plane]) => ({
    name,
    labels: { [LABEL.cluster]: cluster, [LABEL.id]: `id-${cluster}`, [LABEL.plane]: plane },
  }));
  const commands = async (cluster) => {
    const said = [];
    const log = { warn: (_, message) => said.push(message.split("\n  ")[1]) };
    await warnOfClustersMade({ list: async () => containers }, "plane", cluster, { ...testContext(), log });
    return said;
  };
  expect(await commands(hub)).toEqual(["capd prune id-a"]);
  expect(await commands(undefined)).toEqual(["capd prune id-a", "capd prune id-b"]);
});
