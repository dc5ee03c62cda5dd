import type { Command } from "commander";
import { DEFAULT_NAME } from "../../local/clusters/request.js";
import { addEngineOptions } from "../../manager/options.js";
import { clusterTable, clusterTree } from "../format.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

export function addLs(program: Command, io: Io): void {
  const command = program.command("ls").description("list the clusters").addOption(outputOption());
  withExamples(addEngineOptions(command), "capd ls", "capd ls -o json").action(
    async (options: CommonOptions) => {
      const { listViews } = await import("../../local/clusters/report.js");
      const views = await inSession(io, options, listViews);
      if (options.output === "json") printJson(io, views);
      else if (views.length > 0) io.stdout.write(clusterTable(views, Date.now()));
      else io.stderr.write("There are no clusters. Create one with `capd up`.\n");
    },
  );
}

export function addStatus(program: Command, io: Io): void {
  const command = program
    .command("status")
    .description("show a cluster's machines, and what each waits for")
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .addOption(namespaceOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd status").action(
    async (name: string, options: CommonOptions) => {
      const { viewOf } = await import("../../local/clusters/report.js");
      const view = await inSession(io, options, (session, ctx) =>
        viewOf(session, { name, namespace: options.namespace }, ctx),
      );
      if (options.output === "json") printJson(io, view);
      else io.stdout.write(clusterTree(view));
    },
  );
}
