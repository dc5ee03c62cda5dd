import { Option, type Command } from "commander";
import { systemClock } from "../../base/clock.js";
import { silentLogger } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { shellQuote } from "../../base/text.js";
import type { Autoscaling } from "../../local/operations/autoscale.js";
import { DEFAULT_NAME } from "../../local/operations/index.js";
import { addEngineOptions, countArgument } from "../../manager/options.js";
import { groupTable } from "../format.js";
import { printJson, type Io } from "../io.js";
import { namespaceOption, outputOption, repeatable, withExamples, type CommonOptions } from "../options.js";
import { inSession } from "../session.js";

interface Options extends CommonOptions {
  group?: string[];
  min?: number;
  max?: number;
  flag?: string[];
  image?: string;
  binary?: string;
  print?: boolean;
  karpenter?: boolean;
  off?: boolean;
}

const OF_THE_AUTOSCALER = ["min", "max", "flag", "image", "binary", "print"];

export function addAutoscale(program: Command, io: Io): void {
  const command = program
    .command("autoscale")
    .description("let the cluster autoscaler, or your build of it, size groups of workers")
    .argument("[name]", "the cluster's name", DEFAULT_NAME)
    .addOption(repeatable("--group <name>", "a group that the other flags apply to"))
    .option("--min <n>", "its smallest size (default: 0, or what it has)", countArgument(0, 10_000))
    .option("--max <n>", "its largest size", countArgument(1, 10_000))
    .addOption(repeatable("--flag <name=value>", "a flag of the autoscaler's own, such as v=4"))
    .option("--image <image>", "run this image, not the published one for the cluster's version")
    .addOption(
      new Option(
        "--binary <path>",
        "run this program until Ctrl-C, and again whenever the file changes",
      ).conflicts(["image", "output"]),
    )
    .addOption(
      new Option("--print", "run nothing: write its kubeconfigs and print its flags").conflicts([
        "image",
        "binary",
      ]),
    )
    .addOption(
      new Option("--karpenter", "offer the groups to Karpenter's Cluster API provider instead").conflicts(
        OF_THE_AUTOSCALER,
      ),
    )
    .addOption(
      new Option("--off", "take the groups back, or with no --group all of them").conflicts([
        ...OF_THE_AUTOSCALER,
        "karpenter",
      ]),
    )
    .addOption(namespaceOption())
    .addOption(outputOption());
  withExamples(
    addEngineOptions(command),
    "capd autoscale --group gpu --min 0 --max 5",
    "capd autoscale --binary ./cluster-autoscaler --flag v=4",
    "capd autoscale --off",
  );
  command.action((name: string, options: Options) => run(io, name, options));
}

async function run(io: Io, name: string, options: Options): Promise<void> {
  const { group: groups = [], flag: flags = [], binary } = options;
  const stray = ["min", "max", "karpenter"].find((key) => key in options);
  if (stray && groups.length === 0)
    throw new CapdError("Usage", `--${stray} applies to a group`, { remedy: "Name one with --group." });
  const request = { ...options, name, groups, flags };
  const work = await import("../../local/operations/autoscale.js");
  const print = (result: Autoscaling, text = groupTable(result.groups)): void =>
    options.output === "json" ? printJson(io, result) : void io.stdout.write(text);
  const announce = (message: string): void => void io.stderr.write(`${message}\n`);

  if (options.off ?? options.karpenter) {
    print(await inSession(io, options, work.release, request));
  } else if (binary !== undefined) {
    const supervise = await inSession(io, options, work.autoscaleWithBinary, { ...request, binary });
    const output = (data: Buffer): void => void io.stderr.write(data);
    await supervise({ output, announce }, { log: silentLogger, clock: systemClock, signal: io.signal });
    announce(`No autoscaler runs now. \`capd autoscale ${name}\` starts the published one.`);
  } else if (options.print) {
    const { cluster: _, ...result } = await inSession(io, options, work.autoscaleOnHost, request);
    print(result, `${result.flags.map(shellWord).join("\n")}\n`);
  } else {
    const result = await inSession(io, options, work.autoscale, request);
    print(result);
    announce(
      result.container
        ? `The autoscaler runs in the container ${result.container}. \`capd status ${name} --watch\` shows what it does.`
        : "The autoscaler that `capd autoscale --binary` runs will see the change.",
    );
  }
}

/** Unquoted where it can be, so that `$(capd autoscale --print)` gives the arguments. */
function shellWord(flag: string): string {
  return /^[\w@%+:,./=-]+$/.test(flag) ? flag : shellQuote(flag);
}
