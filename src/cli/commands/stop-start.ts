import { Option, type Command } from "commander";
import { DEFAULT_NAME, type Choice } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { clusterTable } from "../format.js";
import { printJson, type Io } from "../io.js";
import {
  namespaceOption,
  outputOption,
  refuseNameWithAll,
  waitOption,
  withExamples,
  type CommonOptions,
} from "../options.js";
import { inSession } from "../session.js";

type Options = CommonOptions & { all?: boolean; wait: number };

function addChoice(command: Command): Command {
  return command
    .argument("[name]", `the cluster's name (default: ${DEFAULT_NAME})`)
    .addOption(new Option("--all", "every cluster, and the management plane too").conflicts("namespace"))
    .addOption(namespaceOption());
}

function choiceOf(name: string | undefined, { all, namespace }: Options): Choice {
  refuseNameWithAll(name, all);
  return all ? "all" : { name: name ?? DEFAULT_NAME, namespace };
}

export function addStop(program: Command, io: Io): void {
  const command = addChoice(
    program.command("stop").description("stop a cluster's containers, and keep all that is in them"),
  );
  withExamples(addEngineOptions(command), "capd stop", "capd stop --all");
  command.action(async (name: string | undefined, options: Options) => {
    const choice = choiceOf(name, options);
    const { stop } = await import("../../local/operations/stop.js");
    await inSession(io, options, stop, choice);
    io.stderr.write(
      choice === "all"
        ? "Nothing of capd's runs now. `capd start --all` brings it back.\n"
        : `The cluster ${choice.name} is stopped. \`capd start ${choice.name}\` brings it back.\n`,
    );
  });
}

export function addStart(program: Command, io: Io): void {
  const command = addChoice(
    program.command("start").description("start what is stopped of a cluster, and wait until it is Ready"),
  )
    .addOption(waitOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd start", "capd start --all");
  command.action(async (name: string | undefined, options: Options) => {
    const choice = choiceOf(name, options);
    const { start } = await import("../../local/operations/start.js");
    const views = await inSession(io, options, start, choice, options.wait);
    if (options.output === "json") printJson(io, views);
    else if (views.length > 0) io.stdout.write(clusterTable(views, Date.now()));
    else io.stderr.write("There are no clusters. Create one with `capd up`.\n");
  });
}
