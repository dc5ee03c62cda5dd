import type { Command } from "commander";
import { plural } from "../../base/text.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, repeatable, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addLoad(program: Command, io: Io): void {
  const command = program
    .command("load")
    .summary("copy images into a cluster's nodes")
    .description(
      "Copy images into every node that lacks them. Nodes that come later get them too, before they are Ready.",
    )
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .addOption(repeatable("--image <name>", "an image that the engine has"))
    .addOption(repeatable("--archive <file>", "a file that `docker save` wrote"))
    .addOption(namespaceOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd load --image shop:dev", "capd load dev --archive images.tar");
  command.action(async (name: string, options: CommonOptions & { image?: string[]; archive?: string[] }) => {
    const { load } = await import("../../local/operations/load.js");
    const { image: images = [], archive: archives = [], namespace } = options;
    const results = await inSession(io, options, load, { name, namespace, images, archives });
    if (options.output === "json") return printJson(io, results);
    for (const { image, loaded, present } of results) {
      const had = present.length > 0 ? `, and ${present.length} had it already` : "";
      io.stderr.write(`${image} went to ${plural(loaded.length, "node")}${had}.\n`);
    }
    for (const node of results[0]?.skipped ?? [])
      io.stderr.write(`warning: ${node} does not run, so load again once it does\n`);
    if (results.some(({ image }) => /:latest$|^[^@]*\/[^:@/]+$|^[^:@/]+$/.test(image)))
      io.stderr.write(
        "With the tag latest, a Pod needs `imagePullPolicy: IfNotPresent` to use what is on its node.\n",
      );
  });
}
