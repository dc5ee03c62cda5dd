import type { Command } from "commander";
import { DEFAULT_NAME, type Size } from "../../local/clusters/request.js";
import { addEngineOptions } from "../../manager/options.js";
import { printCluster } from "../format.js";
import type { Io } from "../io.js";
import {
  addSizeOptions,
  namespaceOption,
  outputOption,
  waitOption,
  withExamples,
  type CommonOptions,
} from "../options.js";
import { inSession } from "../session.js";

export function addScale(program: Command, io: Io): void {
  const command = program
    .command("scale")
    .description("change how many machines a cluster has, and wait for them")
    .argument("[name]", "the cluster's name", DEFAULT_NAME);
  addSizeOptions(command, { workers: "", controlPlanes: "" })
    .addOption(namespaceOption())
    .addOption(waitOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd scale --workers 3", "capd scale ha --control-planes 3");

  command.action(async (name: string, options: CommonOptions & Size & { wait: number }) => {
    const { scale } = await import("../../local/clusters/scale.js");
    const views = await inSession(io, options, (session, ctx) =>
      scale(session, { ...options, name, waitMs: options.wait }, ctx),
    );
    printCluster(io, options, views);
  });
}
