import { Option, type Command } from "commander";
import { CapdError } from "../../base/errors.js";
import { plural, shellQuote } from "../../base/text.js";
import { kubeconfigPaths } from "../../kube/find-connection.js";
import { DEFAULT_NAME, ingressOf, type Merged } from "../../local/operations/index.js";
import type { ClusterSpec } from "../../local/operations/spec.js";
import type { UpResult } from "../../local/operations/up.js";
import { addEngineOptions } from "../../manager/options.js";
import { addClusterOptions, specFrom, type ClusterFlags } from "../cluster-options.js";
import { onHost } from "../format.js";
import { printJson, type Io } from "../io.js";
import { outputOption, waitOption, withExamples } from "../options.js";
import { inSession } from "../session.js";

interface UpOptions extends ClusterFlags {
  dryRun?: boolean;
  wait: number;
}

export function addUp(program: Command, io: Io): void {
  const command = program
    .command("up")
    .summary("create a cluster, and wait until its nodes are Ready")
    .description(
      "Start the management plane if need be, then the cluster, and wait until its nodes are Ready. Running it again goes on where it stopped.",
    )
    .argument("[name]", `the cluster's name (default: ${DEFAULT_NAME})`);
  addClusterOptions(command)
    .addOption(
      new Option(
        "--dry-run",
        "print the objects that it would store for a new cluster, with no engine",
      ).conflicts(["management", "planeOnly", "park"]),
    )
    .addOption(waitOption())
    .addOption(outputOption());
  withExamples(
    addEngineOptions(command),
    "capd up --workers 2",
    "capd up ha --control-planes 3",
    "capd up --port 8080:30080 --registry --mount ./src:/src:ro",
    "capd up --ingress 8080 --image-cache",
    "capd up --config kind.yaml",
    "capd up --workers 2 --dry-run",
    "capd up --park",
    "capd up -f my-cluster.yaml",
    "capd up hub --management",
    "capd up dev --kubeconfig dev.conf --context dev",
  );
  command.action((name: string | undefined, options: UpOptions) =>
    run(io, name, options, command.getOptionValueSource("wait") === "cli"),
  );
}

async function run(io: Io, name: string | undefined, options: UpOptions, waitGiven: boolean): Promise<void> {
  const { planeOnly } = options;
  if (planeOnly && name !== undefined)
    throw new CapdError("Usage", "--plane-only makes no cluster", { remedy: "Leave out the name." });
  const { up, upPlane } = await import("../../local/operations/up.js");
  const spec = await specFrom(io, options, { name, waitMs: waitGiven ? options.wait : undefined });

  if (options.dryRun) return printObjects(io, options, spec);
  if (planeOnly) await inSession(io, options, upPlane, spec);
  const results = planeOnly ? [] : await inSession(io, options, up, spec);
  if (options.output === "json")
    printJson(
      io,
      results.map(({ cluster, kubeconfig }) => ({ ...cluster, kubeconfig })),
    );
  else if (planeOnly)
    io.stderr.write("The management plane is up. `capd kubeconfig --management` gives access to it.\n");
  else io.stderr.write(results.map((result) => summary(io, result, spec)).join(""));
}

async function printObjects(io: Io, options: UpOptions, spec: ClusterSpec): Promise<void> {
  const { dryRun } = await import("../../local/operations/dry-run.js");
  const { formatYaml } = await import("../../base/yaml.js");
  const items = await inSession(io, options, dryRun, spec);
  if (options.output === "json") printJson(io, { apiVersion: "v1", kind: "List", items });
  else io.stdout.write(formatYaml(...items));
}

function summary(io: Io, { cluster, kubeconfig }: UpResult, { management, waitMs }: ClusterSpec): string {
  const { name, machines } = cluster;
  if (waitMs === 0)
    return `The cluster ${name} is on its way. Run the command again without --wait 0 to wait for it and get its context.\n`;
  const state = cluster.podNetwork === "none" ? "up, to turn Ready once you install a pod network" : "Ready";
  const { where, commands } = kubeconfig ? merged(io, kubeconfig) : unmerged(cluster);
  return `\nThe cluster ${name} has ${plural(machines.length, "node")} ${state}${management ? ", and its providers run" : ""}.
${offers(cluster)}${where}. Try:

  ${commands} get ${management ? "providers --all-namespaces" : "nodes"}
${management ? `\nDelete the clusters that you make from it before you remove it: \`capd down\` leaves them running.\n` : ""}`;
}

function offers(cluster: UpResult["cluster"]): string {
  const { ports = [], registry, storage } = cluster;
  const { http, https } = ingressOf(cluster);
  return [
    ...ports.map((port) => `${onHost(port)} leads to the nodes' port ${port.nodePort}.\n`),
    http && https && `Ingresses are served at http://${onHost(http)} and https://${onHost(https)}.\n`,
    registry && `Push images to ${registry}, and Pods pull them by the same name.\n`,
    storage === "absent" && "There is no storage: the node image has no manifest for a StorageClass.\n",
  ]
    .filter(Boolean)
    .join("");
}

/** `commands` end in a call of kubectl that reaches the cluster. */
interface WayIn {
  where: string;
  commands: string;
}

function merged({ env }: Io, { path, context }: Merged): WayIn {
  const file = kubeconfigPaths(env).includes(path) ? "" : ` --kubeconfig ${shellQuote(path)}`;
  return {
    where: `Its context is now the current one in ${path}`,
    commands: `kubectl${file} --context ${shellQuote(context)}`,
  };
}

function unmerged({ name, namespace }: UpResult["cluster"]): WayIn {
  const choice = namespace === "default" ? name : `${name} --namespace ${namespace}`;
  return {
    where: "No kubeconfig was changed",
    commands: `capd kubeconfig ${choice} > ${name}.conf\n  kubectl --kubeconfig ${name}.conf`,
  };
}
