import { expect, test } from "vitest";
import { checkSpec } from "../spec/check.js";
import { checkSpares } from "./spares.js";

test.each([
  [{}, 1.5, false, "spares is 1.5"],
  [{}, "2", false, 'spares is "2"'],
  [{}, -1, false, "spares is -1"],
  [{}, 1, true, "a cluster that is reused needs no spares"],
  [{ ports: ["8080:30080"] }, 1, false, "the host port 8080 can serve only one cluster"],
])("%j with %j spares and reuse %s is refused", async (input, count, reuse, message) => {
  const spec = await checkSpec(input, {});
  expect(() => checkSpares(spec, count, reuse)).toThrow(message);
});

test("a port that capd chooses is no obstacle", async () => {
  const spec = await checkSpec({ ports: [30080] }, {});
  expect(checkSpares(spec, 2)).toBe(spec);
});
