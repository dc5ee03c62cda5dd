import { expect, test } from "vitest";
import { createProgram } from "./program.js";

const below = (command, path = []) => [
  path.join(" "),
  ...command
    .createHelp()
    .visibleCommands(command)
    .filter((sub) => sub.name() !== "help")
    .flatMap((sub) => below(sub, [...path, sub.name()])),
];

test.each(below(createProgram({})))("`capd %s --help` has an example", (path) => {
  let text = "";
  const program = createProgram({ stdout: { write: (chunk) => (text += chunk) } });
  const args = [...path.split(" ").filter(Boolean), "--help"];
  expect(() => program.parse(args, { from: "user" })).toThrow(expect.objectContaining({ exitCode: 0 }));
  expect(text).toMatch(new RegExp(`\nExamples:\n[^]*capd ${path}`));
});
