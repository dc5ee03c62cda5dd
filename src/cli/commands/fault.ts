import { Argument, type Command } from "commander";
import { LIVE_FAULTS } from "../../api/names.js";
import { CapdError } from "../../base/errors.js";
import type { FaultAction } from "../../local/operations/fault.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions, durationArgument } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, waitOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

const USUAL_NOTICE = "30s";

type Options = CommonOptions & { notice?: number; wait: number };

export function addFault(program: Command, io: Io): void {
  const command = program
    .command("fault")
    .description("stop, freeze, cut off, heal or interrupt a machine")
    .addArgument(new Argument("<action>", "what to do to it").choices([...LIVE_FAULTS, "heal", "interrupt"]))
    .argument("<machine>", "the name of its Machine, its Node or its container")
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .option(
      "--notice <duration>",
      `how long an interrupted machine has to drain (default: ${USUAL_NOTICE})`,
      durationArgument,
    )
    .addOption(namespaceOption())
    .addOption(waitOption("5m"))
    .addOption(outputOption());
  withExamples(
    addEngineOptions(command),
    "capd fault cut capd-worker-x7k2p-9qzvd",
    "capd fault heal capd-worker-x7k2p-9qzvd",
    "capd fault interrupt capd-spot-b4n8w-2hjfc --notice 2m",
  );

  command.action(async (action: FaultAction, machine: string, name: string, options: Options) => {
    if (options.notice !== undefined && action !== "interrupt") {
      throw new CapdError("Usage", `--notice applies to interrupt, not to ${action}`, {
        remedy: "Leave it out.",
      });
    }
    const noticeMs = options.notice ?? durationArgument(USUAL_NOTICE);
    const request = { name, namespace: options.namespace, action, machine, noticeMs, waitMs: options.wait };
    const { fault } = await import("../../local/operations/fault.js");
    const result = await inSession(io, options, fault, request);
    if (options.output === "json") printJson(io, result);
    else
      io.stdout.write(
        `${result.machine}: ${result.state}${result.deadline ? `, and gone by ${result.deadline}` : ""}\n`,
      );
  });
}
