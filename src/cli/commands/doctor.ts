import type { Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { plural } from "../../base/text.js";
import type { Size } from "../../local/operations/index.js";
import { addEngineOptions } from "../../manager/options.js";
import { printJson, type Io } from "../io.js";
import { addSizeOptions, outputOption, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

const MARKS = { ok: "✔", warning: "!", failure: "✖" };

export function addDoctor(program: Command, io: Io): void {
  const command = program
    .command("doctor")
    .description("check that the engine and its host have room for another cluster");
  addSizeOptions(command, {
    workers: " it is to have (default: 2)",
    controlPlanes: " (default: 1)",
  }).addOption(outputOption());
  withExamples(addEngineOptions(command), "capd doctor", "capd doctor --workers 10");
  command.action(async (options: CommonOptions & Size) => {
    const { doctor } = await import("../../local/operations/doctor.js");
    const findings = await inSession(io, options, doctor, { workers: 2, ...options });
    if (options.output === "json") printJson(io, findings);
    else {
      for (const { check, status, message, fix } of findings) {
        const text = fix ? `${message}\n${fix}` : message;
        io.stdout.write(
          `${MARKS[status]} ${check.padEnd(12)}${text.replaceAll("\n", `\n${" ".repeat(14)}`)}\n`,
        );
      }
    }
    const failures = findings.filter(({ status }) => status === "failure").length;
    if (failures > 0) throw new CapdError("EngineIncompatible", `${plural(failures, "check")} failed`);
  });
}
