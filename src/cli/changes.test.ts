import { expect, test } from "vitest";
import { changeLines } from "./changes.js";

test("only changes are told, and Pods that cannot be read are not taken for scheduled", () => {
  const linesOf = changeLines();
  const view = { name: "c", state: "Ready", machines: [], pendingPods: [{ namespace: "n", name: "p" }] };
  expect(linesOf(view)).toEqual(["cluster  c  Ready", "pod      n/p  Pending"]);
  expect(linesOf(view)).toEqual([]);
  expect(linesOf({ ...view, pendingPods: undefined, podsError: "refused" })).toEqual([
    "pods     c  Cannot be read: refused",
  ]);
  expect(linesOf({ ...view, pendingPods: [] })).toEqual([
    "pods     c  Can be read again",
    "pod      n/p  No longer pending",
  ]);
});
