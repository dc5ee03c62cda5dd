import { Option, type Command } from "commander";
import { printJson, type Io } from "../io.js";
import { outputOption, withExamples, type CommonOptions } from "../options.js";

export function addRepository(program: Command, io: Io): void {
  const command = program
    .command("repository")
    .description("write capd's release as a repository for clusterctl, which needs no image of capd's")
    .argument("<directory>", "gets infrastructure-docker/VERSION/")
    .addOption(
      new Option(
        "--machines <kind>",
        "containers of the node's engine, or Pods of the cluster that it runs in",
      )
        .choices(["containers", "pods"])
        .default("containers"),
    )
    .addOption(outputOption());
  withExamples(command, "capd repository ./providers").action(
    async (root: string, { output, machines }: CommonOptions & { machines: string }) => {
      const { writeRepository } = await import("../../local/operations/repository.js");
      const repository = await writeRepository(root, undefined, machines === "pods");
      if (output === "json") return printJson(io, repository);
      io.stderr.write(
        `The release is in ${repository.directory}, and its manager runs in ${repository.image}.\nIts entry for clusterctl's configuration:\n\n`,
      );
      io.stdout.write(
        `providers:\n  - name: docker\n    type: InfrastructureProvider\n    url: ${JSON.stringify(repository.components)}\n`,
      );
    },
  );
}
