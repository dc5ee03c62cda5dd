import { Argument } from "commander";
import { expect, test } from "vitest";
import { createProgram } from "../program.js";
import { complete } from "./candidates.js";

const CLUSTERS = [
  { name: "dev", namespace: "default" },
  { name: "demo", namespace: "team" },
  { name: "dev", namespace: "team" },
];

async function offered(line, program = createProgram({})) {
  const { candidates, paths } = await complete(program, line.split(" "), async () => CLUSTERS);
  return [...candidates.map(({ word }) => word), ...(paths ? [`<${paths}>`] : [])].join(" ");
}

test.each([
  ["up", "up upgrade"],
  ["__", ""],
  ["help dow", "down"],
  ["--v", "--version"],
  ["up --work", "--workers"],
  ["up --no-k", "--no-kubeconfig"],
  ["up --workers ", ""],
  ["up --workers 2 de", "dev demo"],
  ["up --workers 2 --plane", ""],
  ["up -f ", "<files>"],
  ["up -f a.yaml ", "<files>"],
  ["up --kubeconfig=", "<files>"],
  ["up --context ", ""],
  ["up --cni b", "builtin <files>"],
  ["down ", "dev demo"],
  ["down -n ", "default team"],
  ["down -n default ", "dev"],
  ["down --namespace=default ", "dev"],
  ["down dev --wa", "--wait"],
  ["down -- --", ""],
  ["ls -o ", "text json"],
  ["ls --output=j", "json"],
  ["ls --runtime p", "podman"],
  ["logs ", "<directories>"],
  ["logs report dem", "demo"],
  ["completion ", "bash zsh fish"],
  ["nonsense ", ""],
  ["ls --nonsense=", ""],
])("`capd %s` offers %j", async (line, words) => {
  expect(await offered(line)).toBe(words);
});

test("a new command is completed with no word from its author", async () => {
  const program = createProgram({});
  program
    .command("paint")
    .command("walls")
    .addArgument(new Argument("<colour>").choices(["red", "blue"]))
    .argument("[name]", "the cluster's name")
    .option("--swatch <file>");
  const lines = [
    "pai",
    "paint w",
    "paint walls r",
    "paint walls red dem",
    "paint walls --s",
    "paint walls --swatch ",
  ];
  expect(await Promise.all(lines.map((line) => offered(line, program)))).toEqual([
    "paint",
    "walls",
    "red",
    "demo",
    "--swatch",
    "<files>",
  ]);
});
