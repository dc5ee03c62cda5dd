import type { Command } from "commander";
import { addEngineOptions } from "../../manager/options.js";
import { columns } from "../format.js";
import { printJson, type Io } from "../io.js";
import { outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addPrune(program: Command, io: Io): void {
  const command = program
    .command("prune")
    .description("list what capd has left on the engine, or remove some of it")
    .argument("[id...]", "remove these, by their ids in the list")
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd prune", "capd prune 3f9c2a7e5b1d8046");
  command.action(async (ids: string[], options: CommonOptions) => {
    const { listLeftovers, prune } = await import("../../local/operations/prune.js");
    const found = await (ids.length > 0
      ? inSession(io, options, prune, ids)
      : inSession(io, options, listLeftovers));
    if (options.output === "json") printJson(io, found);
    else if (ids.length > 0)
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
