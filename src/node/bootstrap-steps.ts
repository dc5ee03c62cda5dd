import { plural, shellQuote } from "../base/text.js";
import type { BootstrapPlan, PlanFile } from "../bootstrap/plan.js";
import { joinConfigurationOf, makesControlPlane } from "../bootstrap/registration.js";
import type { FileEntry } from "../runtime/types.js";
import { authorizeKeys, createGroup, createUser } from "./bootstrap-accounts.js";
import { installDirectory, installFile, installLink } from "./bootstrap-files.js";
import {
  KEEP_CLUSTER_CONFIGURATION,
  NAME_PAUSE_IMAGE,
  RESTART_JOINING_KUBELET,
  RUNNER,
} from "./bootstrap-scripts.js";
import { unitFiles, unitsScript, unitsToStart } from "./bootstrap-units.js";

/** Under /var: it survives a restart, and an engine's archive call would miss a tmpfs such as /run. */
export const BOOTSTRAP_DIRECTORY = "/var/lib/capd/bootstrap";

export interface Step {
  /** For people. It may hold secrets. */
  title: string;
  script: string;
}

function filesOf({ files, units = [] }: BootstrapPlan): PlanFile[] {
  return [...files, ...units.flatMap(unitFiles)];
}

/** kubeadm looks in `cluster-info` for a signature by its token, which is new, and would look again 5 seconds later. */
function awaitSignature(plan: BootstrapPlan): string[] {
  const { apiServerEndpoint, token } = joinConfigurationOf(plan)?.discovery?.bootstrapToken ?? {};
  const id = /^([a-z0-9]{6})\./.exec(String(token))?.[1];
  if (!apiServerEndpoint || !id) return [];
  const url = `https://${apiServerEndpoint}/api/v1/namespaces/kube-public/configmaps/cluster-info`;
  return [
    "for _ in $(seq 25); do",
    `  info=$(curl --silent --insecure --globoff --noproxy '*' --max-time 1 ${shellQuote(url)}) || break`,
    `  case $info in *jws-kubeconfig-${id}*) break ;; *) sleep 0.2 ;; esac`,
    "done",
  ];
}

/** One step whatever it holds: a record counts steps, and a later release must find the same one at each number. */
function installStep(plan: BootstrapPlan, directory: string): Step {
  const { groups = [], users = [], directories = [], links = [] } = plan;
  const files = filesOf(plan);
  const lines = [
    ...groups.map(createGroup),
    ...users.map(createUser),
    ...directories.flatMap(installDirectory),
    ...files.flatMap((file, index) => installFile(file, `${directory}/files/${index}`)),
    ...links.flatMap(installLink),
    ...users.flatMap(authorizeKeys),
    ...(makesControlPlane(plan) ? [NAME_PAUSE_IMAGE] : []),
    ...(joinConfigurationOf(plan)?.controlPlane
      ? [`dir=${shellQuote(directory)}`, RESTART_JOINING_KUBELET]
      : []),
    ...awaitSignature(plan),
  ];
  const accounts = users.length > 0 ? `set up ${plural(users.length, "user")} and ` : "";
  return {
    title: `${accounts}write ${plural(files.length, "file")}`,
    script: `set -e\n${lines.join("\n")}\n`,
  };
}

function unitSteps({ units = [], files }: BootstrapPlan): Step[] {
  if (units.length === 0) return [];
  const names = unitsToStart(units).map(({ name }) => name);
  return [
    {
      title: names.length > 0 ? `start ${names.join(", ")}` : "set up units",
      script: unitsScript(units, files),
    },
  ];
}

export function stepsOf(plan: BootstrapPlan, directory: string): Step[] {
  const command = (text: string): Step => ({ title: text, script: `${text}\n` });
  return [
    ...plan.earlyCommands.map(command),
    installStep(plan, directory),
    ...plan.commands.map(command),
    ...unitSteps(plan),
  ];
}

/** Everything that a run needs, for one archive. Commands travel as files, so none shows in a process list. */
export function stagedFiles(plan: BootstrapPlan, directory: string): FileEntry[] {
  const entry = (name: string, content: string | Buffer): FileEntry => ({
    path: `${directory}/${name}`,
    content,
    mode: 0o600,
  });
  return [
    ...filesOf(plan).map(({ content }, index) => entry(`files/${index}`, content)),
    ...stepsOf(plan, directory).map(({ script }, index) => entry(`steps/${index + 1}`, script)),
    entry("afterwards", KEEP_CLUSTER_CONFIGURATION),
    entry("run", RUNNER),
  ];
}
