import { execFileSync } from "node:child_process";
import { buildSync } from "esbuild";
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
  "a: 1\nb: !hunter2!x y",
  "a: 1\nb: !!int hunter2",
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

test.each([
  ["a\u2028b", '"a\\u2028b"'],
  ["a\u2029\nb\n", '"a\\u2029\\nb\\n"'],
  ["a\u0085b", '"a\\u0085b"'],
  ["\uFEFF\x7f\x9f\uFFFF", '"\\ufeff\\u007f\\u009f\\uffff"'],
  ["\ta\nb", '"\\ta\\nb"'],
  ["  \n", '"  \\n"'],
  ["0X1F", '"0X1F"'],
  ["-0o17", '"-0o17"'],
])("%j, which Go would refuse or change, is written as %s", (text, written) => {
  expect(formatYaml({ [text]: text })).toBe(`${written}: ${written}\n`);
  expect(parseYaml(formatYaml([text]), "f")[0].value).toEqual([text]);
});

test.each([
  ["items:\n- a: 1\n\n- b: 1\nkind: List", [2, 4]],
  ['{"items":\n[\n{},\n{}]}', [3, 4]],
  ["[\n[1],\n[2]]", [2, 3]],
])("the items of %j know their lines", (text, itemLines) => {
  expect(parseYaml(text, "f")[0].itemLines).toEqual(itemLines);
});

test("an unknown tag is passed over, and binary data is decoded", () => {
  expect(parseYaml("[!x 1, !x [a], !x {a: b}, !!binary aGk=]", "f")[0].value).toEqual([
    "1",
    ["a"],
    { a: "b" },
    Buffer.from("hi"),
  ]);
});

test.each([
  ["[".repeat(2 ** 21), /^f:1: .*nested more than 200 deep/],
  [`${"- ".repeat(300)}a\n@`, /^f:1: .*nested more than 200 deep/],
  [`a: &a ${"x".repeat(2 ** 20)}\nb: [${"*a,".repeat(20)}]\n---\n@`, /^f:1: .*16 MiB larger/],
  [
    `a: &a {${Array.from({ length: 1000 }, (_, n) => `k${n}: 1`).join()}}\nb:\n${"- <<: *a\n".repeat(600)}@`,
    /^f:50[23]: .*merges more than 500000 keys/,
  ],
])("past a limit, the broken rest is not read (%#)", (text, message) => {
  expect(() => parseYaml(text, "f")).toThrow(message);
});

test("nesting up to the limit is read", () => {
  const text = `${"[".repeat(200)}1${"]".repeat(200)}`;
  expect(parseYaml(text, "f")[0].value).toEqual(JSON.parse(text));
});

test("a list of 4 MiB in flow style is read in a heap of 128 MiB", () => {
  const contents = `import { parseYaml } from "./yaml.js";
    console.log(parseYaml("[" + "1,".repeat(2 ** 21) + "]", "f")[0].value.length);`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  const input = buildSync({ stdin, bundle: true, platform: "node", write: false }).outputFiles[0].text;
  const count = execFileSync(process.execPath, ["--max-old-space-size=128"], { input, encoding: "utf8" });
  expect(Number(count)).toBe(2 ** 21);
}, 60_000);

test("a no-break space, which cannot be seen, is named", () => {
  expect(() => parseYaml("a: 1\nb:\u00a02\nc: 3", "f")).toThrow("line 2 has a no-break space");
});
