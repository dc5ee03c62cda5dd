import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { createProgram } from "../../src/cli/program.js";
import { hasLabPrograms, LAB } from "../support/prerequisites.js";

const read = (path: string) => readFileSync(packagePath(path), "utf8");
const filesIn = (folder: string) =>
  readdirSync(packagePath(folder), { recursive: true }).map((name) => join(folder, name));
const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, first]) => first);

const DOCS = filesIn("docs").filter((path) => path.endsWith(".md"));
const PAGES = ["README.md", "CONTRIBUTING.md", ...DOCS];

const prose = (page: string) => read(page).replace(/^```.*?^```$/gms, "");
const linksOf = (page: string) => captures(prose(page), /\]\((?!https?:)([^)]+)\)/g);

/** GitHub's anchor for each heading. */
const anchorsOf = (page: string) =>
  captures(prose(page).toLowerCase(), /^#+ (.*)/gm).map((heading) =>
    heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"),
  );

function exists(target: string) {
  const [path, anchor] = target.split("#");
  return existsSync(packagePath(path)) && (anchor === undefined || anchorsOf(path).includes(anchor));
}

test.each(PAGES)("every relative link in %s leads to a file, and to a heading in it", (page) => {
  const target = (link: string) => (link.startsWith("#") ? page + link : join(dirname(page), link));
  expect(linksOf(page).filter((link) => !exists(target(link)))).toEqual([]);
});

test("the README links to every page", () => {
  expect(linksOf("README.md")).toEqual(expect.arrayContaining(DOCS));
});

test("every page that the code names exists", () => {
  const named = ["src", "scripts", "bench", "e2e"]
    .flatMap(filesIn)
    .filter((path) => /\.(c?ts|mjs|sh|go|yaml)$/.test(path))
    .flatMap((path) => captures(read(path), /\b(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g));
  expect(named).toContain("docs/formats.md");
  expect(named.filter((target) => !exists(target))).toEqual([]);
});

test("the shell examples use only commands and flags that capd has", () => {
  const known = createProgram({}).commands.flatMap((command) => [
    command.name(),
    ...[command, ...command.commands]
      .flatMap(({ options }) => options)
      .flatMap(({ short, long }) => [short, long].map((flag) => `${command.name()} ${flag}`)),
  ]);
  const used = PAGES.flatMap((page) => captures(read(page), /^```sh\n(.*?)^```$/gms))
    .flatMap((script) => captures(script.replace(/#.*/g, ""), /(?:^|[ (])capd ([a-z][^|>)\n]*)/gm))
    .map((line) => line.replace(/ -- .*/, "").split(" "))
    .flatMap(([name, ...args]) => [
      name,
      ...args.filter((arg) => /^-./.test(arg)).map((flag) => `${name} ${flag}`),
    ]);
  expect(used).toContain("up --workers");
  expect(used.filter((call) => !known.includes(call))).toEqual([]);
});

test.each(filesIn("examples/pipelines"))("the manual shows %s as it is", (path) => {
  expect(read("docs/pipelines.md")).toContain(read(path));
});

test.skipIf(!hasLabPrograms())("the project's workflows pass actionlint", () => {
  const options = { cwd: packagePath(""), encoding: "utf8" };
  expect(
    execFileSync(
      join(LAB, "actionlint/bin/actionlint"),
      [...filesIn(".github/workflows"), "examples/pipelines/github.yaml"],
      options,
    ),
  ).toBe("");
});
