import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { DEFAULT_NAME, DEFAULT_SNAPSHOT } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, waitOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

type Options = CommonOptions & { snapshot: string; wait: number };

function withChoice(command: Command): Command {
  command
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .option("--snapshot <label>", "the snapshot's name", DEFAULT_SNAPSHOT)
    .addOption(namespaceOption())
    .addOption(outputOption());
  return addEngineOptions(command);
}

export function addSnapshot(program: Command, io: Io): void {
  const command = program
    .command("snapshot")
    .summary("save a cluster's Kubernetes objects")
    .description(
      "Save a cluster's Kubernetes objects, for `capd restore`. Volumes and images are not saved.",
    );
  withExamples(withChoice(command), "capd snapshot", "capd snapshot dev --snapshot seeded");
  command.action(async (name: string, options: Options) => {
    const { saveSnapshot } = await import("../../local/operations/snapshot.js");
    const result = await inSession(io, options, saveSnapshot, { ...options, name });
    if (options.output === "json") printJson(io, result);
    else io.stderr.write(`The snapshot ${result.snapshot} holds ${plural(result.objects, "object")}.\n`);
  });
}

export function addRestore(program: Command, io: Io): void {
  const command = program
    .command("restore")
    .summary("return a cluster's Kubernetes objects to a snapshot")
    .description(
      "Return a cluster's Kubernetes objects to a snapshot. What was made since is deleted. Its Machines have to be the same.",
    )
    .addOption(waitOption("2m"));
  withExamples(withChoice(command), "capd restore", "capd restore dev --snapshot seeded");
  command.action(async (name: string, options: Options) => {
    const { restoreSnapshot } = await import("../../local/operations/restore.js");
    const request = { ...options, name, waitMs: options.wait };
    const result = await inSession(io, options, restoreSnapshot, request);
    if (options.output === "json") printJson(io, result);
    else
      io.stderr.write(
        `The cluster ${name} is as at ${result.createdAt}: ${plural(result.objects, "object")} changed.\n`,
      );
  });
}
