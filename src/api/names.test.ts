import { expect, test } from "vitest";
import { poolLabelValue } from "./names.js";

test("a MachinePool's name is hashed as core does it, when no label can hold it", () => {
  expect(poolLabelValue("pool-0")).toBe("pool-0");
  expect(poolLabelValue("p".repeat(64))).toBe("hash_X-hqxQ_z");
});
