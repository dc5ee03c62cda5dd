import { posix } from "node:path";
import { plural, shellQuote } from "../base/text.js";
import type { BootstrapPlan, PlanFile } from "../bootstrap/plan.js";
import type { FileEntry } from "../runtime/types.js";
import { KEEP_CLUSTER_CONFIGURATION, RUNNER } from "./bootstrap-scripts.js";

/** Under /var: it survives a restart, and an engine's archive call would miss a tmpfs such as /run. */
export const BOOTSTRAP_DIRECTORY = "/var/lib/capd/bootstrap";

export interface Step {
  /** For people. It may hold secrets. */
  title: string;
  script: string;
}

function install({ path, mode, owner, append }: PlanFile, staged: string): string {
  const target = shellQuote(path);
  return [
    `mkdir -p ${shellQuote(posix.dirname(path))}`,
    // No one else may read it before it has its own mode.
    `(umask 077; cat ${shellQuote(staged)} ${append ? ">>" : ">"}${target})`,
    ...(owner ? [`chown -- ${shellQuote(owner)} ${target}`] : []),
    `chmod ${mode.toString(8).padStart(4, "0")} ${target}`,
  ].join("\n");
}

export function stepsOf(plan: BootstrapPlan, directory: string): Step[] {
  const command = (text: string): Step => ({ title: text, script: `${text}\n` });
  const installs = plan.files.map((file, index) => install(file, `${directory}/files/${index}`));
  const files = {
    title: `write ${plural(plan.files.length, "file")}`,
    script: `set -e\n${installs.join("\n")}\n`,
  };
  return [...plan.earlyCommands.map(command), files, ...plan.commands.map(command)];
}

/** Everything that a run needs, for one archive. Commands travel as files, so none shows in a process list. */
export function stagedFiles(plan: BootstrapPlan, directory: string): FileEntry[] {
  const entry = (name: string, content: string | Buffer): FileEntry => ({
    path: `${directory}/${name}`,
    content,
    mode: 0o600,
  });
  return [
    ...plan.files.map(({ content }, index) => entry(`files/${index}`, content)),
    ...stepsOf(plan, directory).map(({ script }, index) => entry(`steps/${index + 1}`, script)),
    entry("afterwards", KEEP_CLUSTER_CONFIGURATION),
    entry("run", RUNNER),
  ];
}
