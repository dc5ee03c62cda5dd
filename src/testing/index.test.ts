import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../base/package.js";
import * as library from "./index.js";

const read = (path: string) => readFileSync(packagePath(path), "utf8");

test("the library exports what it promises", () => {
  expect(Object.keys(library).toSorted()).toEqual([
    "CapdError",
    "connectCluster",
    "startCluster",
    "startManagement",
    "withCluster",
  ]);
});

test("docs/testing.md shows each example as it is", () => {
  const [section] = /^## Examples$.*?^## /ms.exec(read("docs/testing.md"));
  const shown = [...section.matchAll(/^```\w+\n(.*?)^```$/gms)].map(([, code]) => code);
  const files = [
    "web.test.mts",
    "page.test.cjs",
    "operator.test.mts",
    "database.test.mts",
    "management.test.cjs",
    "go/plane_test.go",
    "workflow.yaml",
  ];
  expect(shown).toEqual(files.map((name) => read(`examples/testing/${name}`)));
});
