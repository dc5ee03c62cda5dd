import { Option, type Command } from "commander";
import { CapdError } from "../base/errors.js";
import { countArgument, durationArgument } from "../manager/options.js";
import type { EngineChoice } from "../runtime/discover.js";

/** The flags that several commands share. */

export interface CommonOptions extends EngineChoice {
  namespace?: string;
  output?: string;
}

export function namespaceOption(
  help = "the cluster's namespace in the management plane, if its name is not enough",
): Option {
  return new Option("-n, --namespace <name>", help);
}

export function outputOption(usual = "text"): Option {
  return new Option("-o, --output <format>", "how to print the result")
    .choices([usual, "json"])
    .default(usual);
}

export function waitOption(usual = "10m"): Option {
  return new Option("--wait <duration>", "give up waiting after this long; 0 does not wait")
    .argParser(durationArgument)
    .default(durationArgument(usual), usual);
}

export function addSizeOptions(command: Command, note: { workers: string; controlPlanes: string }): Command {
  return command
    .option("--workers <n>", `how many workers${note.workers}`, countArgument(0, 1000))
    .option(
      "--control-planes <n>",
      `how many control-plane machines, an odd number${note.controlPlanes}`,
      countArgument(1, 9),
    );
}

export function withExamples(command: Command, ...examples: string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

export function refuseNameWithAll(name: string | undefined, all: boolean | undefined): void {
  if (all && name !== undefined)
    throw new CapdError("Usage", "--all means every cluster, and takes no name", {
      remedy: "Give one or the other.",
    });
}

/** A flag that may be given several times, and so has a list as its value. */
export function repeatable(flags: string, help: string): Option {
  return new Option(flags, `${help} (repeatable)`).argParser((value, before?: string[]) => [
    ...(before ?? []),
    value,
  ]);
}
