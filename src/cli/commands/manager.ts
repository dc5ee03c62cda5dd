import type { Command } from "commander";
import { addEngineOptions, addManagerOptions, type ManagerOptions } from "../../manager/options.js";
import type { Io } from "../io.js";
import { withExamples } from "../options.js";

export function addManager(program: Command, io: Io): void {
  const command = program
    .command("manager")
    .description("run the provider's controllers against any management cluster");
  withExamples(
    addEngineOptions(addManagerOptions(command)),
    "capd manager --kubeconfig management.conf --webhook-port 0",
  );
  command.action(async (options: ManagerOptions) => {
    const { managerProcess } = await import("../../manager/process.js");
    await managerProcess(options, io.env, io.signal);
  });
}
