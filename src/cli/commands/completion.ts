import { Argument, type Command } from "commander";
import { complete, type Clusters } from "../completion/candidates.js";
import { COMPLETE_COMMAND, formatCompletion, SCRIPTS } from "../completion/scripts.js";
import type { Io } from "../io.js";
import { withExamples } from "../options.js";
import { inSession } from "../session.js";

export function addCompletion(program: Command, io: Io): void {
  const command = program
    .command("completion")
    .summary("print a shell's completion script")
    .description("Print a script that completes commands, flags, their values and the names of clusters.")
    .addArgument(new Argument("<shell>", "which shell it is for").choices(Object.keys(SCRIPTS)));
  withExamples(
    command,
    'eval "$(capd completion bash)"   # in ~/.bashrc',
    'eval "$(capd completion zsh)"    # in ~/.zshrc, after compinit',
    "capd completion fish | source    # in ~/.config/fish/config.fish",
  ).action((shell: keyof typeof SCRIPTS) => void io.stdout.write(SCRIPTS[shell]));

  const clusters: Clusters = async () => {
    const { clusterNames } = await import("../../local/operations/names.js");

    // A prompt is no place for an error. The command that is being typed will give it.
    return inSession(io, {}, clusterNames).catch(() => []);
  };
  program
    .command(COMPLETE_COMMAND, { hidden: true })
    .argument("[word...]")
    .action(async (words: string[]) => {
      io.stdout.write(formatCompletion(await complete(program, words, clusters)));
    });
}
