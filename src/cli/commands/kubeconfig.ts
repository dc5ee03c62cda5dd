import { Option, type Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addKubeconfig(program: Command, io: Io): void {
  const command = program
    .command("kubeconfig")
    .description("print a cluster's kubeconfig")
    .argument("[name]", `the cluster's name (default: ${DEFAULT_NAME})`)
    .addOption(new Option("--management", "that of the management plane instead").conflicts("namespace"))
    .option("--internal", "with the address on the engine's network, for use in other containers")
    .addOption(namespaceOption())
    .addOption(outputOption("yaml"));
  withExamples(
    addEngineOptions(command),
    "capd kubeconfig > cluster.conf",
    "capd kubeconfig --management > plane.conf",
  );

  command.action(
    async (
      name: string | undefined,
      options: CommonOptions & { management?: boolean; internal?: boolean },
    ) => {
      const { management, internal = false, namespace } = options;
      if (management && name !== undefined) {
        throw new CapdError("Usage", "--management takes no cluster's name", {
          remedy: "Give one or the other.",
        });
      }
      const { clusterKubeconfig, planeKubeconfig } = await import("../../local/operations/kubeconfig.js");
      const { formatYaml } = await import("../../base/yaml.js");
      const config = await (management
        ? inSession(io, options, planeKubeconfig, internal)
        : inSession(io, options, clusterKubeconfig, { name: name ?? DEFAULT_NAME, namespace }, internal));
      if (options.output === "json") printJson(io, config);
      else io.stdout.write(formatYaml(config));
    },
  );
}
