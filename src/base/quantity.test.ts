import fc from "fast-check";
import { expect, test } from "vitest";
import { formatBytes, formatCores, parseQuantity } from "./quantity.js";

test.each([
  ["2", 2],
  [3, 3],
  ["700m", 0.7],
  [".5", 0.5],
  ["1.5Gi", 1.5 * 2 ** 30],
  ["2G", 2e9],
  ["1E", 1e18],
  ["1E3", 1000],
  ["-1k", -1000],
  ...["", "Gi", "2 Gi", "2gi", "2GB", "2K", "1e3Mi", "0x10", "1,5", "2\n"].map((text) => [text, undefined]),
])("%j is %s", (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

test("what is formatted reads back the same, and any text gives a finite number or none", () => {
  const texts = fc.string({ unit: fc.constantFrom(...Array.from("0123456789.+-eEimkKMG")), size: "large" });
  fc.assert(
    fc.property(fc.maxSafeNat(), fc.nat(), texts, (bytes, millis, text) => {
      expect(parseQuantity(formatBytes(bytes))).toBe(bytes);
      expect(parseQuantity(formatCores(millis / 1000))).toBe(millis / 1000);
      expect(Number.isFinite(parseQuantity(text) ?? 0)).toBe(true);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
