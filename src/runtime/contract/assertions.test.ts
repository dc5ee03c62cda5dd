import * as fc from "fast-check";
import { expect, test } from "vitest";
import { FakeClock, testContext } from "../../../test/support/context.js";
import { like, refused, same, until } from "./assertions.js";

function passes(check: () => void) {
  try {
    check();
    return true;
  } catch {
    return false;
  }
}

/** From so few parts that two are often alike. */
const { object } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, fc.constantFrom(1, "1", undefined), tie("array"), tie("object")),
  array: fc.array(tie("value"), { maxLength: 2 }),
  object: fc.dictionary(fc.constantFrom("a", "b"), tie("value"), { noNullPrototype: true }),
}));

test("`same` passes what vitest's toEqual does, and nothing else", () => {
  fc.assert(
    fc.property(object, object, (a, b) => {
      expect(passes(() => same(a, b))).toBe(passes(() => expect(a).toEqual(b)));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("`like` passes nothing that vitest's toMatchObject refuses, and allows further fields", () => {
  fc.assert(
    fc.property(object, object, (a, b) => {
      const theirs = passes(() => expect(a).toMatchObject(b));
      expect(theirs || !passes(() => like(a, b))).toBe(true);
    }),
    { seed: 1, numRuns: 3000 },
  );
  like({ a: [{ b: 1, c: 2 }], d: 3 }, { a: [{ b: 1 }] });
});

test("`refused` takes neither a success nor another code", async () => {
  await expect(refused(Promise.resolve(), "NotFound")).rejects.toThrow("the call succeeded");
  await expect(refused(Promise.reject(new Error("odd")), "NotFound")).rejects.toThrow("not with Error: odd");
});

test("`until` gives up after 30 seconds, with the last failure", async () => {
  const clock = new FakeClock();
  let tries = 0;
  const failure = until(() => Promise.reject(new Error(`try ${++tries}`)), testContext(clock)).catch(String);
  await clock.advance(30_000);
  expect(await failure).toBe("Error: try 1201");
});
