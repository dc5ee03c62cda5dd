import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decide, spread } from "./decide.js";

/** `a:old,down` is the member a, outdated and not ready. Earlier names are older. */
const members = (text: string) =>
  text
    .split(" ")
    .filter(Boolean)
    .map((word) => {
      const [name, marks = ""] = word.split(":");
      const has = (mark) => marks.split(",").includes(mark);
      return {
        name,
        current: !has("old"),
        ready: !has("down"),
        marked: has("marked"),
        lost: has("lost"),
        leaving: has("leaving"),
      };
    });

test.each([
  ["", 3, 3, ""],
  ["a b", 2, 0, ""],
  ["a b", 0, 0, "a b"],
  ["a b c", 2, 0, "c"],
  ["a:down b c", 2, 0, "a"],
  ["a:marked b:down c", 2, 0, "a"],
  ["a:marked b:marked c", 2, 0, "b"],
  ["a:marked b", 2, 0, ""],
  ["a:leaving b c", 2, 0, ""],
  ["a:lost b", 2, 1, "a"],
  ["a:old b:old", 2, 2, ""],
  ["a:old b:old c:down d:down", 2, 0, ""],
  ["a:old,marked b:old c:down d:down", 2, 0, ""],
  ["a:old,marked b:old c d:down", 2, 0, "a"],
  ["a:old b:old,leaving c d:down", 2, 0, ""],
  ["a:old b:old c d", 2, 0, "a b"],
  ["a:old b:old c:old,down d:old,down", 2, 2, "c d"],
  ["a:old b:old c:marked d:down", 1, 0, "b c"],
])("of %j with %i wanted, %i are made and %j removed", (text, desired, create, remove) => {
  const change = decide(members(text), desired);
  expect([change.create, change.remove.join(" ")]).toEqual([create, remove]);
});

test("no pass takes ready capacity below what is wanted, and a second pass has nothing to do", () => {
  const member = fc.record({ current: fc.boolean(), ready: fc.boolean(), leaving: fc.boolean() });
  fc.assert(
    fc.property(fc.array(member, { maxLength: 12 }), fc.nat(6), (unnamed, desired) => {
      const before = unnamed.map((each, index) => ({ ...each, name: `m${index}` }));
      const { create, remove } = decide(before, desired);
      const after = [
        ...before.map((each) => ({ ...each, leaving: each.leaving || remove.includes(each.name) })),
        ...Array.from({ length: create }, (_, index) => ({
          name: `new${index}`,
          current: true,
          ready: false,
        })),
      ];
      const capacity = (all) => all.filter(({ ready, leaving }) => ready && !leaving).length;
      expect(capacity(after)).toBeGreaterThanOrEqual(Math.min(desired, capacity(before)));
      expect(decide(after, desired)).toEqual({ create: 0, remove: [] });
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("new members go to the failure domains that have the fewest", () => {
  expect(spread(["a", "b", "c"], ["a", "c", "gone"], 3)).toEqual(["b", "a", "b"]);
  expect(spread([], [], 2)).toEqual([undefined, undefined]);
});
