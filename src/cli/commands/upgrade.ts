import type { Command } from "commander";
import { DEFAULT_NAME, DEFAULT_VERSION } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { printCluster } from "../format.js";
import type { Io } from "../io.js";
import { namespaceOption, outputOption, waitOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addUpgrade(program: Command, io: Io): void {
  const command = program
    .command("upgrade")
    .summary("roll a cluster to another Kubernetes version")
    .description(
      "Replace a cluster's machines by ones of another Kubernetes version, or update them in place: the control plane, then the workers. Running it again goes on where it stopped.",
    )
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .requiredOption("--version <version>", "at most one minor version after the present one")
    .option("--in-place", "keep the machines and change them as they run, in later changes too")
    .option("--no-in-place", "replace them again")
    .addOption(namespaceOption())
    .addOption(waitOption("30m"))
    .addOption(outputOption());
  withExamples(addEngineOptions(command), `capd upgrade --version ${DEFAULT_VERSION}`);
  command.action(
    async (name: string, options: CommonOptions & { version: string; inPlace?: boolean; wait: number }) => {
      const { upgrade } = await import("../../local/operations/upgrade.js");
      const request = { ...options, name, waitMs: options.wait };
      printCluster(io, options, await inSession(io, options, upgrade, request));
    },
  );
}
