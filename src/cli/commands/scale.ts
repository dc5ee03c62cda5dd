import { Option, type Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { DEFAULT_NAME, type Size, FAULT_FORMS } from "../../local/operations/index.js";
import type { GroupRequest } from "../../local/operations/scale-group.js";
import { addEngineOptions, countArgument } from "../../manager/options.js";
import { groupTable, printCluster } from "../format.js";
import { printJson, type Io } from "../io.js";
import {
  addSizeOptions,
  namespaceOption,
  outputOption,
  repeatable,
  waitOption,
  withExamples,
  type CommonOptions,
} from "../options.js";
import { inSession } from "../session.js";

type Options = CommonOptions & Size & Partial<Omit<GroupRequest, "name" | "waitMs">> & { wait: number };

const SIMULATED_GROUP = "simulated";

/** Those that mean something only beside `--group`. */
function groupOptions(): Option[] {
  const changes = [
    new Option("--replicas <n>", "how many machines (default for a new group: 1)").argParser(
      countArgument(0, 10_000),
    ),
    new Option("--pool", "a new group is a MachinePool, not a MachineDeployment"),
    new Option("--cpu <quantity>", "each machine's CPUs, such as 2 or 500m, or none"),
    new Option("--memory <quantity>", "each machine's memory, such as 2Gi, or none"),
    new Option("--gpus <n>", "how many nvidia.com/gpu each advertises, with no device behind them").argParser(
      countArgument(0, 1000),
    ),
    new Option("--devices <driver=count>", "devices that Pods can claim, with nothing behind them, or none"),
    repeatable("--device-attribute <key=value>", "an attribute of each device; KEY- removes one"),
    new Option("--spot", "its machines can be interrupted"),
    new Option("--no-spot", "they no longer can"),
    new Option("--simulated", `its Nodes have no container (default --group: ${SIMULATED_GROUP})`),
    new Option("--no-simulated", "they have one again"),
    new Option("--simulated-taint", "simulated Nodes take only Pods that tolerate them, as at first"),
    new Option("--no-simulated-taint", "they take any Pod"),
    repeatable("--label <key=value>", "a label of its Nodes; KEY- removes one"),
    repeatable("--taint <key=value:effect>", "a taint of its Nodes; KEY- removes one"),
    repeatable("--fault <fault>", `one of ${FAULT_FORMS}; NAME- removes one`),
  ];
  const remove = new Option("--remove", "delete a group that --group added, with its machines");
  return [...changes, remove.conflicts(changes.map((option) => option.attributeName()))];
}

export function addScale(program: Command, io: Io): void {
  const command = program
    .command("scale")
    .description("change how many machines a cluster has, or a group of them, and wait")
    .argument("[name]", "the cluster's name", DEFAULT_NAME);
  addSizeOptions(command, { workers: "", controlPlanes: "" }).addOption(
    new Option("--group <name>", "add or change this group of workers").conflicts([
      "workers",
      "controlPlanes",
    ]),
  );
  const ofGroups = groupOptions();
  for (const option of [...ofGroups, namespaceOption(), waitOption(), outputOption()])
    command.addOption(option);
  withExamples(
    addEngineOptions(command),
    "capd scale --workers 3",
    "capd scale ha --control-planes 3",
    "capd scale --group gpu --replicas 0 --cpu 2 --memory 2Gi --gpus 1 --taint gpu:NoSchedule",
    "capd scale --group many --replicas 100 --simulated --pool",
  );

  command.action(async (name: string, options: Options) => {
    const request = { ...options, name, waitMs: options.wait };
    const sized = options.workers !== undefined || options.controlPlanes !== undefined;
    const { group = options.simulated && !sized ? SIMULATED_GROUP : undefined } = options;
    if (group !== undefined) {
      const { scaleGroup } = await import("../../local/operations/scale-group.js");
      const view = await inSession(io, options, scaleGroup, { ...request, group });
      if (options.output === "json") printJson(io, view);
      else io.stdout.write(groupTable(view.groups ?? []));
      return;
    }
    const stray = ofGroups.find((option) => option.attributeName() in options);
    if (stray) {
      throw new CapdError("Usage", `${stray.long} applies to a group`, {
        remedy: "Name one with --group. A new name adds a group.",
      });
    }
    const { scale } = await import("../../local/operations/scale.js");
    printCluster(io, options, await inSession(io, options, scale, request));
  });
}
