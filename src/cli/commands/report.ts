import type { Command } from "commander";
import { scope, type Context } from "../../base/context.js";
import { DEFAULT_NAME, type Session } from "../../local/operations/index.js";
import type { LiveView } from "../../local/operations/watch.js";
import { addEngineOptions } from "../../manager/options.js";
import { changeLines } from "../changes.js";
import { clusterTable, clusterTree } from "../format.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession, plainly } from "../session.js";

export function addLs(program: Command, io: Io): void {
  const command = program.command("ls").description("list the clusters").addOption(outputOption());
  withExamples(addEngineOptions(command), "capd ls", "capd ls -o json").action(
    async (options: CommonOptions) => {
      const { listViews } = await import("../../local/operations/status.js");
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
    .option(
      "-w, --watch",
      "until Ctrl-C, print a line for each change to its groups, pending Pods and machines",
    )
    .addOption(namespaceOption())
    .addOption(outputOption());
  withExamples(addEngineOptions(command), "capd status", "capd status --watch").action(
    async (name: string, options: CommonOptions & { watch?: boolean }) => {
      if (options.watch) return watch(io, name, options);
      const { viewOf } = await import("../../local/operations/status.js");
      const view = await inSession(io, options, viewOf, { name, namespace: options.namespace });
      if (options.output === "json") printJson(io, view);
      else io.stdout.write(clusterTree(view));
    },
  );
}

/** Ctrl-C is its ordinary end. */
async function watch(io: Io, name: string, options: CommonOptions): Promise<void> {
  const { watchStatus } = await import("../../local/operations/watch.js");
  const linesOf = changeLines();
  const show = (view: LiveView): void => {
    const time = new Date().toTimeString().slice(0, 8);
    const lines =
      options.output === "json" ? [JSON.stringify(view)] : linesOf(view).map((line) => `${time}  ${line}`);
    if (lines.length > 0) io.stdout.write(`${lines.join("\n")}\n`);
  };
  await inSession(io, options, async (session: Session, ctx: Context) => {
    using watching = scope(ctx);
    // A reader such as `grep -m 1` may have seen enough.
    io.stdout.on("error", () => watching.abort());
    await plainly(io, watchStatus)(session, { name, namespace: options.namespace }, show, watching).catch(
      (error: unknown) => {
        if (!watching.signal.aborted) throw error;
      },
    );
  });
}
