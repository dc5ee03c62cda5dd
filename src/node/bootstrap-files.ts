import { posix } from "node:path";
import { shellQuote } from "../base/text.js";
import type { PlanDirectory, PlanFile, PlanLink } from "../bootstrap/plan.js";

/** Lines for `sh -e`. */

/** In this order, since chown clears the set-user-id bit. */
function setAttributes({ path, mode, owner }: PlanDirectory): string[] {
  return [
    ...(owner ? [`chown -- ${shellQuote(owner)} ${shellQuote(path)}`] : []),
    ...(mode === undefined ? [] : [`chmod ${mode.toString(8).padStart(4, "0")} ${shellQuote(path)}`]),
  ];
}

function makeDirectory(path: string): string {
  return `mkdir -p ${shellQuote(path)}`;
}

export function installDirectory(directory: PlanDirectory): string[] {
  return [makeDirectory(directory.path), ...setAttributes(directory)];
}

export function installFile(file: PlanFile, staged: string): string[] {
  const target = shellQuote(file.path);
  const write = `cat ${shellQuote(staged)} ${file.append ? ">>" : ">"}${target}`;
  return [
    makeDirectory(posix.dirname(file.path)),
    ...(file.replacesLink ? [`[ ! -L ${target} ] || rm ${target}`] : []),
    // No one else may read it before it has its own mode.
    file.mode === undefined ? write : `(umask 077; ${write})`,
    ...setAttributes(file),
  ];
}

export function installLink({ path, target, hard, owner }: PlanLink): string[] {
  return [
    makeDirectory(posix.dirname(path)),
    `ln -fT${hard ? "" : "s"} -- ${shellQuote(target)} ${shellQuote(path)}`,
    ...(owner && !hard ? [`chown -h -- ${shellQuote(owner)} ${shellQuote(path)}`] : []),
  ];
}
