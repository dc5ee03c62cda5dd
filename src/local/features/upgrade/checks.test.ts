import { expect, test } from "vitest";
import { checkStep } from "./checks.js";

test.each(["v1.32.2", "v1.32.10", "v1.33.0"])("v1.32.2 may go to %s", (version) => {
  expect(() => checkStep("v1.32.2", version)).not.toThrow();
});

test.each([
  ["v1.32.1", "cannot be downgraded"],
  ["v1.9.30", "cannot be downgraded"],
  ["v1.34.0", "more than one minor version"],
  ["v2.0.0", "more than one minor version"],
])("v1.32.2 may not go to %s", (version, message) => {
  expect(() => checkStep("v1.32.2", version)).toThrow(message);
});
