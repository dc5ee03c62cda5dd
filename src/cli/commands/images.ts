import type { Command } from "commander";
import { plural } from "../../base/text.js";
import type { Listing, OfflineRequest } from "../../local/operations/offline.js";
import { addEngineOptions } from "../../manager/options.js";
import { addClusterOptions, specFrom, type ClusterFlags } from "../cluster-options.js";
import { printJson, type Io } from "../io.js";
import { outputOption, repeatable, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

type Options = ClusterFlags & { image?: string[] };

export function addImages(program: Command, io: Io): void {
  const parent = program
    .command("images")
    .summary("name, save or load all that `up` has to fetch")
    .description(
      "For a machine with no network, or a pipeline's cache. `list` and `save` take the flags of `up`.",
    );
  withExamples(parent, "capd images list", "capd images save capd.tar", "capd images load capd.tar");
  const describing = (command: Command): Command =>
    addEngineOptions(
      addClusterOptions(command)
        .addOption(repeatable("--image <name>", "this image too"))
        .addOption(outputOption()),
    );
  const requestOf = async (options: Options): Promise<OfflineRequest> => ({
    spec: await specFrom(io, options, { images: options.image }),
    planeOnly: options.planeOnly ?? false,
  });
  const report = ({ output }: CommonOptions, listing: Listing, outcome: string): void => {
    if (output === "json") printJson(io, listing);
    else
      io.stderr.write(
        `${plural(listing.images.length, "image")} and ${plural(listing.files.length, "file")} ${outcome}.\n`,
      );
  };

  const list = describing(
    parent.command("list").description("print the images' names, and with -o json the files too"),
  );
  withExamples(list, "capd images list --version 1.36.4 --registry").action(async (options: Options) => {
    const { listImages } = await import("../../local/operations/offline.js");
    const listing = await inSession(io, options, listImages, await requestOf(options));
    if (options.output === "json") printJson(io, listing);
    else io.stdout.write(listing.images.map((image) => `${image}\n`).join(""));
  });

  const save = parent
    .command("save")
    .description("fetch them, and write them to one file")
    .argument("<file>", "the file to write");
  withExamples(describing(save), "capd images save capd.tar --config capd.yaml").action(
    async (file: string, options: Options) => {
      const { saveImages } = await import("../../local/operations/offline.js");
      report(
        options,
        await inSession(io, options, saveImages, await requestOf(options), file),
        `are in ${file}`,
      );
    },
  );

  const load = parent
    .command("load")
    .description("put the images into the engine, and the files into CAPD_HOME")
    .argument("<file>", "a file of `capd images save`")
    .addOption(outputOption());
  withExamples(addEngineOptions(load), "capd images load capd.tar").action(
    async (file: string, options: CommonOptions) => {
      const { loadImages } = await import("../../local/operations/offline.js");
      report(options, await inSession(io, options, loadImages, file), "are in place");
    },
  );
}
