import { CommanderError, type Command } from "commander";
import { CapdError, toCapdError } from "../base/errors.js";
import { packageVersion } from "../base/package.js";
import { addAutoscale } from "./commands/autoscale.js";
import { addCache } from "./commands/cache.js";
import { addCheck } from "./commands/check.js";
import { addCompletion } from "./commands/completion.js";
import { addDoctor } from "./commands/doctor.js";
import { addDown } from "./commands/down.js";
import { addFault } from "./commands/fault.js";
import { addImages } from "./commands/images.js";
import { addKubeconfig } from "./commands/kubeconfig.js";
import { addLoad } from "./commands/load.js";
import { addLogs } from "./commands/logs.js";
import { addManager } from "./commands/manager.js";
import { addProvider } from "./commands/provider.js";
import { addPrune } from "./commands/prune.js";
import { addLs, addStatus } from "./commands/report.js";
import { addRepository } from "./commands/repository.js";
import { addScale } from "./commands/scale.js";
import { addRestore, addSnapshot } from "./commands/snapshot.js";
import { addStart, addStop } from "./commands/stop-start.js";
import { addUp } from "./commands/up.js";
import { addUpgrade } from "./commands/upgrade.js";
import { addWait } from "./commands/wait.js";
import { printJson, type Io } from "./io.js";
import { withExamples } from "./options.js";
import { SuggestingCommand } from "./suggestions.js";

const EXIT = { failure: 1, usage: 2, interrupted: 130 };
const RESUMABLE = new Set(["up", "down", "scale", "upgrade", "stop", "start"]);
const HELP = "Add --help to see what it takes.";
const COMMANDS = [
  addUp,
  addDown,
  addLs,
  addStatus,
  addKubeconfig,
  addLoad,
  addCache,
  addImages,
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
  addProvider,
  addRepository,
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
    .showHelpAfterError(HELP)
    .configureOutput({
      writeOut: (text) => io.stdout.write(text),
      writeErr: (text) => io.stderr.write(text),
    });
  for (const add of COMMANDS) add(program, io);
  return withExamples(program, "capd up --workers 2", "capd status", "capd down --all");
}

/** By the words alone, since a wrong call is never parsed to its end. */
function wantsJson(args: readonly string[]): boolean {
  const own = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  return own.some((arg, at) =>
    /^(-o ?|--output[= ])json$/.test(arg.endsWith("json") ? arg : `${arg} ${own[at + 1]}`),
  );
}

/** Resolves to the exit code. */
export async function runCli(args: readonly string[], given: Io): Promise<number> {
  const io: Io = { ...given, printed: { json: false } };
  const fail = ({ code, message, remedy }: CapdError, exitCode: number): number => {
    // A report of what failed, such as that of `doctor`, stands alone.
    if (wantsJson(args) && !io.printed?.json) printJson(io, { error: { code, message, remedy } });
    return exitCode;
  };
  try {
    await createProgram(io).parseAsync(args, { from: "user" });
    return 0;
  } catch (thrown) {
    if (thrown instanceof CommanderError) {
      const error = new CapdError("Usage", thrown.message.replace(/^error: /, ""), { remedy: HELP });
      return thrown.exitCode === 0 ? 0 : fail(error, EXIT.usage);
    }
    if (io.signal.aborted) {
      const advice = "Run the command again to go on from here, or `capd down` to remove the cluster.";
      const remedy = RESUMABLE.has(args[0] ?? "") ? advice : undefined;
      io.stderr.write(`Interrupted.${remedy ? ` ${remedy}` : ""}\n`);
      return fail(new CapdError("Interrupted", "interrupted", { remedy }), EXIT.interrupted);
    }
    const error = toCapdError(thrown);
    const { code, message, remedy } = error;
    const detail =
      code === "InternalError" && thrown instanceof Error
        ? `This is a fault in capd.\n${thrown.stack}`
        : remedy;
    io.stderr.write(`error: ${message}\n${detail ? `${detail}\n` : ""}`);
    return fail(error, code === "Usage" ? EXIT.usage : EXIT.failure);
  }
}
