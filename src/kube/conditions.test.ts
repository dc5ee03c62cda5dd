import { expect, test } from "vitest";
import { met, readyFrom, unmet, withConditions } from "./conditions.js";

test("a date moves only with the status, and other writers' conditions stay", () => {
  const stored = ["A", "B", "Theirs"].map((type) => ({ ...unmet(type, "Old"), lastTransitionTime: "then" }));
  const object = { metadata: { generation: 2 }, status: { conditions: stored } };
  expect(withConditions(object, [unmet("A", "New"), met("B", "Done")], "now")).toMatchObject([
    { type: "A", reason: "New", lastTransitionTime: "then", observedGeneration: 2 },
    { type: "B", status: "True", lastTransitionTime: "now" },
    stored[2],
  ]);
});

test("Ready repeats the first part that is not true", () => {
  expect(readyFrom([met("A", "Ok"), unmet("B", "Slow", "it waits"), unmet("C", "Later")])).toEqual(
    unmet("Ready", "NotReady", "* B: it waits"),
  );
});
