import type { Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { addEngineOptions, durationArgument } from "../../manager/options.js";
import { columns } from "../format.js";
import { printJson, type Io } from "../io.js";
import { outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addPrune(program: Command, io: Io): void {
  const command = program
    .command("prune")
    .description("list what capd has left on the engine, or remove some of it")
    .argument("[id...]", "remove these, by their ids in the list")
    .option(
      "--older-than <duration>",
      "remove all that nobody has used for this long, and no running job holds",
      durationArgument,
    )
    .addOption(outputOption());
  withExamples(
    addEngineOptions(command),
    "capd prune",
    "capd prune 3f9c2a7e5b1d8046",
    "capd prune --older-than 6h",
  );
  command.action(async (ids: string[], options: CommonOptions & { olderThan?: number }) => {
    const { olderThan } = options;
    if (olderThan !== undefined && ids.length > 0)
      throw new CapdError("Usage", "--older-than chooses by itself, and takes no id", {
        remedy: "Give one or the other.",
      });
    const { listLeftovers, prune, pruneOlder } = await import("../../local/operations/prune.js");
    const found = await (olderThan !== undefined
      ? inSession(io, options, pruneOlder, olderThan)
      : ids.length > 0
        ? inSession(io, options, prune, ids)
        : inSession(io, options, listLeftovers));
    if (options.output === "json") printJson(io, found);
    else if (olderThan !== undefined && found.length === 0) io.stderr.write("No leftover is that old.\n");
    else if (olderThan !== undefined || ids.length > 0)
      for (const { kind, name } of found) io.stderr.write(`The ${kind} ${name} is gone.\n`);
    else if (found.length === 0) io.stderr.write("There are no leftovers.\n");
    else {
      const rows = found.map(({ id, kind, name, containers, running, note }) => [
        id,
        kind,
        name,
        `${running}/${containers.length}`,
        note,
      ]);
      io.stdout.write(`${columns([["ID", "KIND", "NAME", "RUNNING", "NOTE"], ...rows]).join("\n")}\n`);
      io.stderr.write("Nothing was removed. `capd prune ID` removes one, with its data.\n");
    }
  });
}
