import { Option, type Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions, durationArgument } from "../../manager/options.js";
import { clusterTable } from "../format.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

const USUAL_TIMEOUT = "10m";

export function addWait(program: Command, io: Io): void {
  const command = program
    .command("wait")
    .description("wait until a cluster serves: its Nodes are Ready, Services route and DNS answers")
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .addOption(namespaceOption())
    .addOption(
      new Option("--timeout <duration>", "give up after this long")
        .argParser(durationArgument)
        .default(durationArgument(USUAL_TIMEOUT), USUAL_TIMEOUT),
    )
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd wait", "capd up dev --wait 0 && capd wait dev --timeout 3m");
  command.action(async (name: string, options: CommonOptions & { timeout: number }) => {
    if (options.timeout <= 0)
      throw new CapdError("Usage", "--timeout 0 leaves no time to look", {
        remedy: "Give a longer one, or use `capd status`, which does not wait.",
      });
    const request = { name, namespace: options.namespace, waitMs: options.timeout };
    const { awaitReady } = await import("../../local/operations/wait.js");
    const views = await inSession(io, options, awaitReady, request);
    if (options.output === "json") printJson(io, views);
    else io.stdout.write(clusterTable(views, Date.now()));
  });
}
