import { Readable } from "node:stream";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CapdError } from "../../src/base/errors.js";
import { substitute } from "../../src/base/variables.js";
import { parseYaml } from "../../src/base/yaml.js";
import { renderJinja } from "../../src/bootstrap/jinja.js";
import { redactorFor } from "../../src/bootstrap/redact.js";
import { renderTemplate } from "../../src/loadbalancer/go-template/render.js";
import { parseManifests } from "../../src/kube/manifests.js";
import { readTextFiles } from "../../src/base/text-files.js";
import { demultiplex } from "../../src/runtime/docker/frames.js";

const NODE = { hostname: "n", providerID: "p", rootless: false };
const DATA = { A: "a", N: 2, M: new Map([["k", { B: 1 }]]), L: [1, 2] };

/** Each reader, with the words that its input is made of. */
const READERS = {
  "Go templates": [
    (text) => renderTemplate(text, DATA, { source: "t", functions: {} }),
    '{{|}}|{{-|-}}| |if |else|end|range |with |break|$|$a|:=|=|,|.|.A|.N|.M|.L|.B|(|)|/*|*/|"|`|\'|\\|1|0x|1e9|-|nil|and |not |eq |lt |len |index |printf |"%5.2d"|%|\n'
      .split("|")
      .concat("|"),
  ],
  Jinja: [
    (text) => renderJinja(`## template: jinja\n${text}`, NODE),
    '{{|}}|{%|%}|-| |raw|endraw|{% raw %}|{% endraw %}|ds.meta_data|v1|.|hostname|[|]|"|\\|\n'.split("|"),
  ],
  variables: [
    (text) => substitute(text, { A: "${B}" }, "t"),
    "${|}|$|A|B|:=|:-|=| |${A:=|${B:=|\n".split("|"),
  ],
  manifests: [
    (text) => JSON.stringify(parseManifests(text, "t")),
    '&a |*a|&b |*b|<<: |- |: |[|]|{|}|, |? |!!set |!!omap |!!binary |kind: List|items: |a|"|---\n|\n|  '.split(
      "|",
    ),
  ],
  secrets: [
    (text) =>
      redactorFor({ files: [{ path: "/f", content: Buffer.from(text) }], earlyCommands: [], commands: [] })(
        text.slice(0, 2 ** 16),
      ),
    '--|token|=|: | |"|://|@|a|1|-----BEGIN PRIVATE KEY-----|Bearer |-u |a:|proxy=|://a:|"auth":"|\n'.split(
      "|",
    ),
  ],
};

/** What it threw, unless that is a refusal of ours. */
async function crashOf(work) {
  try {
    await work();
    return undefined;
  } catch (error) {
    return error instanceof CapdError ? undefined : error;
  }
}

describe.each(Object.entries(READERS))("the reader of %s", (_, [read, words]) => {
  test("gives a result or a refusal for any mixture of its words", async () => {
    const texts = fc
      .array(fc.constantFrom(...words), { maxLength: 30, size: "max" })
      .map((list) => list.join(""));
    const property = fc.asyncProperty(texts, async (text) => {
      expect(await crashOf(() => read(text))).toBeUndefined();
    });
    await fc.assert(property, { seed: 1, numRuns: 3000 });
  });

  // Work that grew with the square of the length would not end.
  test("gets through a long run of each", { timeout: 120_000 }, async () => {
    for (const word of words) {
      const text = `${word.repeat(2 ** 17 / word.length)}x`;
      expect(await crashOf(() => read(text)), JSON.stringify(word)).toBeUndefined();
    }
  });
});

test("any bytes are frames, or output that was cut short", async () => {
  const bytes = fc.array(fc.constantFrom(0, 0, 0, 1, 2, 255)).map((list) => Buffer.from(list));
  const property = fc.asyncProperty(fc.array(bytes), async (chunks) => {
    expect(await crashOf(() => Readable.from(demultiplex(Readable.from(chunks))).toArray())).toBeUndefined();
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

const long = "x".repeat(2 ** 20);
const laughs = "bcdefghij"
  .split("")
  .map((name, at) => `${name}: &${name} [${`*${"abcdefghi"[at]},`.repeat(9)}]`);

test.each([
  [
    "a key that is repeated among many",
    () => parseYaml(`${Array.from({ length: 1e5 }, (_, n) => `k${n}: 1\n`).join("")}k7: 2`, "t"),
    /^t:100001: .*unique/,
  ],
  [
    "a text under many aliases",
    () => parseYaml(`a: 1\n---\na: &a ${long}\nb: [${"*a,".repeat(20)}]`, "t"),
    /^t:3: .*more than 16 MiB larger/,
  ],
  ["aliases of aliases", () => parseYaml(`a: &a [x]\n${laughs.join("\n")}`, "t"), /^t:1: .*alias/],
  ["an alias within its anchor", () => parseYaml("&a [*a]", "t"), /an alias lies within its anchor/],
  ["deep YAML", () => parseYaml("[".repeat(202) + "]".repeat(202), "t"), /nested more than 200 deep/],
  [
    "deep defaults",
    () => substitute("${A:=".repeat(10_000) + "}".repeat(10_000), {}, "t"),
    /^t:1: a variable/,
  ],
  [
    "a long variable, often",
    () => substitute("${A}".repeat(1000), { A: long }, "t"),
    /filled in, t is larger than 16 MiB/,
  ],
  [
    "many missing variables",
    () => substitute(Array.from({ length: 1e5 }, (_, n) => `\${A${n}}\n`).join(""), {}, "t"),
    /A49 \(line 50\), and 99950 more$/,
  ],
])("%s is refused", (_, read, message) => {
  expect(read).toThrow(message);
});

test("a file or standard input with no end is refused", async () => {
  function* endless() {
    for (;;) yield Buffer.from(long);
  }
  await expect(readTextFiles(["/dev/zero"])).rejects.toThrow("/dev/zero is larger than 16 MiB");
  await expect(readTextFiles(["-"], Readable.from(endless()))).rejects.toThrow("stdin is larger than 16 MiB");
});
