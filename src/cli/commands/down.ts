import { Option, type Command } from "commander";
import { CapdError, explain } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import type { Io } from "../io.js";
import {
  namespaceOption,
  refuseNameWithAll,
  waitOption,
  withExamples,
  type CommonOptions,
} from "../options.js";
import { inSession } from "../session.js";

export function addDown(program: Command, io: Io): void {
  const command = program
    .command("down")
    .summary("delete a cluster, or everything")
    .description("Delete a cluster and its kubeconfig context. The management plane stays, for the next one.")
    .argument("[name]", `the cluster's name (default: ${DEFAULT_NAME})`)
    .addOption(
      new Option("--all", "remove every cluster, and the management plane too").conflicts("namespace"),
    )
    .option("--force", "with --all: do not let other providers delete their objects first")
    .option("--no-park", "delete it even if `capd up --park` made it")
    .addOption(namespaceOption())
    .addOption(waitOption());
  withExamples(addEngineOptions(command), "capd down", "capd down --all");

  command.action(
    async (
      given: string | undefined,
      options: CommonOptions & { all?: boolean; force?: boolean; park: boolean; wait: number },
    ) => {
      refuseNameWithAll(given, options.all);
      if (options.force && !options.all)
        throw new CapdError("Usage", "--force applies to --all", { remedy: "Leave it out for one cluster." });
      const { down, downAll } = await import("../../local/operations/down.js");
      if (options.all) {
        const removed = await inSession(io, options, downAll, { waitMs: options.wait, force: options.force });
        io.stderr.write(
          removed
            ? "The management plane and its clusters are gone.\n"
            : ((await leftoversNote(io, options)) ?? "There is nothing to remove.\n"),
        );
        return;
      }
      const [name, { namespace, park, wait: waitMs }] = [given ?? DEFAULT_NAME, options];
      const result = await inSession(io, options, down, { name, namespace, park, waitMs });
      if (result === "parked")
        io.stderr.write(`The cluster ${name} is parked. \`capd down ${name} --no-park\` deletes it.\n`);
      else if (result === "deleted")
        io.stderr.write(`The cluster ${name} is ${waitMs > 0 ? "gone" : "being deleted"}.\n`);
      else
        io.stderr.write(`Nothing to delete: ${explain(result)}\n${(await leftoversNote(io, options)) ?? ""}`);
    },
  );
}

async function leftoversNote(io: Io, options: CommonOptions): Promise<string | undefined> {
  const { leftoversWithoutPlane } = await import("../../local/operations/prune.js");
  const lines = (await inSession(io, options, leftoversWithoutPlane)).map(
    ({ id, kind, name, containers }) =>
      `  the ${kind} ${name}, with ${plural(containers.length, "container")}: \`capd prune ${id}\`\n`,
  );
  if (lines.length === 0) return undefined;
  return `This CAPD_HOME has no plane, and nothing was removed. The engine has these, of a CAPD_HOME that was deleted or of another. Remove those that nobody uses:\n${lines.join("")}`;
}
