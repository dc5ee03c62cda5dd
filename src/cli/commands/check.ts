import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { addAbortSignal, Readable } from "node:stream";
import type { Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { Report } from "../../check/check.js";
import type { Release } from "../../check/release.js";
import { printJson, type Io } from "../io.js";
import { outputOption, withExamples, type CommonOptions } from "../options.js";

export function addCheck(program: Command, io: Io): void {
  const command = program
    .command("check")
    .description("check an infrastructure provider's release against Cluster API's contract")
    .argument("<components>", "its components file, the directory of its release, or - for standard input")
    .addOption(outputOption());
  withExamples(
    command,
    "capd check infrastructure-components.yaml",
    "capd check release/infrastructure-foo/v1.2.0",
    "kubectl kustomize config/default | capd check -",
  );
  command.action(async (path: string, { output }: CommonOptions) => {
    const { checkRelease } = await import("../../check/check.js");
    const release = await readRelease(path, io);
    const report = checkRelease(release);
    if (output === "json") printJson(io, report);
    else io.stdout.write(describe(report, release));
    if (report.errors > 0) {
      throw new CapdError("InvalidInput", `${release.components.source} breaks Cluster API's contract`, {
        remedy: "Each error in the report names its fix.",
        retryable: false,
      });
    }
  });
}

async function readRelease(path: string, io: Io): Promise<Release> {
  const { readTextFile, readTextFiles } = await import("../../base/text-files.js");
  const { METADATA, releaseIn } = await import("../../check/release.js");
  const found = (name: string): Promise<Stats | undefined> => stat(name).catch(() => undefined);
  const stdin = path === "-" ? io.stdin() : undefined;
  if (stdin instanceof Readable) addAbortSignal(io.signal, stdin);
  const files = await readTextFiles([path], stdin);
  const kind = stdin ? undefined : await found(path);
  // In a clusterctl repository, a release's directory is named after its version.
  if (kind?.isDirectory()) return { ...releaseIn(path, files), version: basename(resolve(path)) };
  const [components = { source: path, text: "" }] = files;
  if (!kind?.isFile()) return { components, named: false };
  const beside = join(dirname(path), METADATA);
  const metadata = (await found(beside)) && (await readTextFile(beside));
  return { components, named: true, metadata, version: basename(resolve(dirname(path))) };
}

function describe(
  { findings, files, kinds, errors, warnings }: Report,
  { metadata, templates }: Release,
): string {
  const lines = findings.flatMap(({ file, line, severity, rule, object, message, fix }) => [
    `${file}:${line}: ${severity} [${rule}]${object ? ` ${object}` : ""}`,
    `  ${message}`,
    `  Fix: ${fix}`,
    "",
  ]);
  lines.push(
    `Checked ${plural(kinds.length, "kind")} in ${plural(files.length, "file")}: ${plural(errors, "error")}, ${plural(warnings, "warning")}.`,
  );
  if (!templates)
    lines.push(
      `Give the release's directory to check its ${metadata ? "" : "metadata.yaml and "}cluster templates too.`,
    );
  // Names come from someone else's file, and must not move the cursor or forge a line.
  return lines.map((line) => `${line.replace(/\p{Cc}/gu, "\uFFFD")}\n`).join("");
}
