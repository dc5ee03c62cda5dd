import { expect, test } from "vitest";
import { CapdError } from "../base/errors.js";
import { repeats } from "./repeats.js";

test.each([
  [false, "nothing has failed", "EngineError", {}],
  [false, "it has failed once", "EngineError", { 90: "cp" }],
  [false, "it has lasted some seconds", "EngineError", { 0: "cp", 1: "cp", 8: "cp", 29: "cp" }],
  [true, "it has lasted half a minute", "EngineError", { 0: "cp", 8: "cp", 30: "cp" }],
  [true, "a slow try has failed twice", "EngineError", { 35: "cp", 70: "cp" }],
  [true, "only its port differs", "EngineError", { 0: "bind :20001", 15: "bind :2", 31: "bind :29999" }],
  [true, "two take turns", "EngineError", { 0: "cp", 10: "mv", 20: "cp", 30: "mv", 40: "cp" }],
  [false, "the work has got further", "EngineError", { 0: "cp", 20: "cp", 40: "mv", 50: "mv" }],
  [false, "time has run out twice", "Timeout", { 60: "no end", 120: "no end" }],
  [true, "time has run out three times", "Timeout", { 60: "no end", 120: "no end", 180: "no end" }],
  [false, "others write first", "Conflict", { 0: "modified", 20: "modified", 40: "modified" }],
])("a failure repeats: %s, when %s", (expected, _, code, bySecond) => {
  const run = Object.entries(bySecond).map(([second, message]) => ({
    at: second * 1000,
    error: new CapdError(code, message),
  }));
  expect(repeats(run)).toBe(expected);
});
