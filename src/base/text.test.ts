import { execFileSync } from "node:child_process";
import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { lines } from "./streams.js";
import { digest, lastLines, shellQuote } from "./text.js";

test("a shell reads a quoted word as exactly that text", () => {
  const words = [
    ...fc.sample(fc.string(), { seed: 1, numRuns: 200 }),
    "",
    "a=b",
    "it's",
    "$(id)",
    "~",
    "\n",
    "é",
  ];
  const output = execFileSync("sh", ["-c", `printf '%s\\0' ${words.map(shellQuote).join(" ")}`]).toString();
  expect(output.split("\0").slice(0, -1)).toEqual(words);
});

test("the digest that names and addresses come from does not change", () => {
  expect(digest("capd", 8)).toBe("c413efe1");
});

test("the last lines are free of colours and blanks", () => {
  expect(lastLines("one\r\n\u001b[31mtwo\u001b[0m\n\n three \n", 2)).toBe("two\n three");
});

test("lines survive a read that ends inside a character", async () => {
  const bytes = [...Buffer.from("é\r\n\nend")].map((byte) => Buffer.of(byte));
  expect(await Readable.from(lines(Readable.from(bytes))).toArray()).toEqual(["é", "", "end"]);
});

test("a reader who stops releases a source of lines that has fallen silent", async () => {
  const source = new Readable({ read() {} });
  source.push("one\n");
  const reader = lines(source);
  expect(await reader.next()).toEqual({ done: false, value: "one" });
  await reader.return();
  expect(source.destroyed).toBe(true);
});
