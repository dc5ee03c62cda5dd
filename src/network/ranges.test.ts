import { expect, test } from "vitest";
import { freeRange, refuseOverlap } from "./ranges.js";

test.each([
  ["10.244.0.0/14", [], "10.244.0.0/14"],
  ["10.244.0.0/14", ["10.246.7.0/24"], "10.248.0.0/14"],
  ["10.96.0.0/16", ["10.96.0.0/12", "fd00::/8"], "10.112.0.0/16"],
  ["10.244.0.0/14", ["10.128.0.0/9"], "10.0.0.0/14"],
  ["10.244.0.0/14", ["10.0.0.0/8"], "10.244.0.0/14"],
])("%s beside %j becomes %s", (usual, taken, free) => {
  expect(freeRange(usual, taken)).toBe(free);
});

test("an overlap with the host cluster names both ranges", () => {
  const host = ["10.244.0.0/16", "10.96.0.0/16"];
  expect(() => refuseOverlap(["192.168.0.0/16", "fd00::/48"], host)).not.toThrow();
  expect(() => refuseOverlap(["10.96.0.0/12"], host)).toThrow(
    "10.96.0.0/12 overlaps the host cluster's 10.96.0.0/16",
  );
});
