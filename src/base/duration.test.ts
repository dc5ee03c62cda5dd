import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "./duration.js";

test.each([
  ["0", 0],
  ["90s", 90_000],
  ["1m30s", 90_000],
  ["1.5h", 5_400_000],
  ["250ms", 250],
  [".5s", 500],
])("%s is %d ms", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

test.each(["", "5", "-5s", "5 m", "5mx", "1d", "m"])("%j is no duration", (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test("durations print as Go reads them", () => {
  expect([40, 1400, 90_000, 600_000, 3_601_000].map(formatDuration)).toEqual([
    "40ms",
    "1s",
    "1m30s",
    "10m",
    "1h1s",
  ]);
});
