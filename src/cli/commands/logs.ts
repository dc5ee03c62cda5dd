import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addLogs(program: Command, io: Io): void {
  const command = program
    .command("logs")
    .description("collect the logs and objects of the plane and its clusters, with secrets removed")
    .argument("<directory>", "a new or empty directory for them")
    .argument("[name]", "one cluster's name (default: all)")
    .addOption(namespaceOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd logs ./report", "capd logs ./report dev");
  command.action(async (directory: string, name: string | undefined, options: CommonOptions) => {
    const { collectLogs } = await import("../../local/operations/logs.js");
    const choice = name === undefined ? "all" : { name, namespace: options.namespace };
    const report = await inSession(io, options, collectLogs, directory, choice);
    if (options.output === "json") return printJson(io, report);
    const gaps =
      report.missing.length > 0 ? ` missing.txt says why there are not ${report.missing.length} more.` : "";
    io.stderr.write(`${plural(report.files.length, "file")} are in ${report.directory}.${gaps}\n`);
  });
}
