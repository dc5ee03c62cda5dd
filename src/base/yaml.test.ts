import * as fc from "fast-check";
import { expect, test } from "vitest";
import { formatYaml, parseYaml } from "./yaml.js";

test.each([
  ["0644", 420, 420],
  ["0o644", 420, "0o644"],
  ["yes", true, true],
  ["y", true, "y"],
  ["1e3", 1000, "1e3"],
  ["1.5e+3", 1500, 1500],
  ["1.5", 1.5, 1.5],
  [".", ".", "."],
  ["e3", "e3", "e3"],
  ["1:30", "1:30", "1:30"],
  ["2026-01-02", "2026-01-02", "2026-01-02"],
  ["1.33.4", "1.33.4", "1.33.4"],
])("%s is %j to kubectl and %j to cloud-init", (text, kubectl, cloudInit) => {
  expect(parseYaml(`a: ${text}`, "f")[0].value).toEqual({ a: kubectl });
  expect(parseYaml(`a: ${text}`, "f", "cloud-init")[0].value).toEqual({ a: cloudInit });
});

test("empty documents are dropped, merges are followed, and each document knows its line", () => {
  expect(parseYaml("---\n# nothing\n---\na: &x {b: 1}\nc: {<<: *x}\n---\n", "f")).toEqual([
    { value: { a: { b: 1 }, c: { b: 1 } }, line: 4 },
  ]);
});

test.each([
  "a: 1\npassword: [hunter2",
  "a: 1\na: hunter2",
  "a: 1\n---\nb: *hunter2",
  "a: 1\nb: |hunter2\n  x",
  'a: 1\nb: "\\Uhunter2x"',
])("the error for %j names the file and a line, and quotes nothing", (text) => {
  expect(() => parseYaml(text, "in.yaml")).toThrow(/^in\.yaml:[23]: not valid YAML(?![^]*hunter2)/);
});

test("whatever text is written is read back as that text", () => {
  const tricky = fc.constantFrom(
    "on",
    "y",
    "0644",
    "0o7",
    "1e3",
    "~",
    "<<",
    "a: b",
    " x",
    "1:30",
    "*a",
    "x\n",
  );
  fc.assert(
    fc.property(fc.array(fc.oneof(tricky, fc.string())), (texts) => {
      expect(parseYaml(formatYaml({ texts }), "f")[0].value).toEqual({ texts });
    }),
    { seed: 1 },
  );
});
