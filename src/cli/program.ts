import { CommanderError, type Command } from "commander";
import { toCapdError } from "../base/errors.js";
import { packageVersion } from "../base/package.js";
import { addAutoscale } from "./commands/autoscale.js";
import { addCache } from "./commands/cache.js";
import { addCheck } from "./commands/check.js";
import { addCompletion } from "./commands/completion.js";
import { addDoctor } from "./commands/doctor.js";
import { addDown } from "./commands/down.js";
import { addFault } from "./commands/fault.js";
import { addKubeconfig } from "./commands/kubeconfig.js";
import { addLoad } from "./commands/load.js";
import { addLogs } from "./commands/logs.js";
import { addManager } from "./commands/manager.js";
import { addPrune } from "./commands/prune.js";
import { addLs, addStatus } from "./commands/report.js";
import { addScale } from "./commands/scale.js";
import { addRestore, addSnapshot } from "./commands/snapshot.js";
import { addStart, addStop } from "./commands/stop-start.js";
import { addUp } from "./commands/up.js";
import { addUpgrade } from "./commands/upgrade.js";
import { addWait } from "./commands/wait.js";
import type { Io } from "./io.js";
import { withExamples } from "./options.js";
import { SuggestingCommand } from "./suggestions.js";

const EXIT = { failure: 1, usage: 2, interrupted: 130 };
const RESUMABLE = new Set(["up", "down", "scale", "upgrade", "stop", "start"]);
const COMMANDS = [
  addUp,
  addDown,
  addLs,
  addStatus,
  addKubeconfig,
  addLoad,
  addCache,
  addScale,
  addAutoscale,
  addFault,
  addUpgrade,
  addStop,
  addStart,
  addWait,
  addSnapshot,
  addRestore,
  addDoctor,
  addPrune,
  addLogs,
  addCheck,
  addManager,
  addCompletion,
];

/** Each command loads its work only when it runs, so that the others and the help start fast. */
export function createProgram(io: Io): Command {
  const program = new SuggestingCommand("capd")
    .description("Kubernetes clusters whose machines are containers, made by Cluster API.")
    .version(packageVersion())
    // Otherwise `capd up --version V` would print ours.
    .enablePositionalOptions()
    .exitOverride()
    .showHelpAfterError("Add --help to see what it takes.")
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(text),
    });
  for (const add of COMMANDS) add(program, io);
  return withExamples(program, "capd up --workers 2", "capd status", "capd down --all");
}

/** Resolves to the exit code. */
export async function runCli(args: readonly string[], io: Io): Promise<number> {
  try {
    await createProgram(io).parseAsync(args, { from: "user" });
    return 0;
  } catch (thrown) {
    if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? 0 : EXIT.usage;
    if (io.signal.aborted) {
      const advice = " Run the command again to go on from here, or `capd down` to remove the cluster.";
      io.stderr.write(`Interrupted.${RESUMABLE.has(args[0] ?? "") ? advice : ""}\n`);
      return EXIT.interrupted;
    }
    const { code, message, remedy } = toCapdError(thrown);
    const detail =
      code === "InternalError" && thrown instanceof Error
        ? `This is a fault in capd.\n${thrown.stack}`
        : remedy;
    io.stderr.write(`error: ${message}\n${detail ? `${detail}\n` : ""}`);
    return code === "Usage" ? EXIT.usage : EXIT.failure;
  }
}
