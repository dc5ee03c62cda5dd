import type { Command } from "commander";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

type Options = CommonOptions & { prune?: string };

const mebibytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MiB`;

export function addCache(program: Command, io: Io): void {
  const command = program
    .command("cache")
    .description("show the size of the image cache, or prune it")
    .addOption(
      program
        .createOption("--prune [size]", "remove all of it, or all but this much of what was used last")
        .preset("0"),
    )
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd cache", "capd cache --prune", "capd cache --prune 2Gi");
  command.action(async (options: Options) => {
    const { imageCache } = await import("../../local/operations/cache.js");
    const usage = await inSession(io, options, imageCache, { keep: options.prune });
    if (options.output === "json") printJson(io, usage ?? null);
    else if (usage)
      io.stdout.write(
        `The image cache holds ${mebibytes(usage.bytes)} of at most ${mebibytes(usage.limitBytes)}.\n`,
      );
    else io.stderr.write("There is no image cache. `capd up --image-cache` starts one.\n");
  });
}
