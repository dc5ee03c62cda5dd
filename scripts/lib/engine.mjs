import { existsSync } from "node:fs";
import { compiled } from "./run.mjs";

export const LAB = ["bash", "scripts/lab.sh"];

/** @returns {boolean} */
export function canRunLab() {
  return process.getuid?.() === 0 && existsSync("/etc/debian_version");
}

/**
 * The engine that is there, or else the lab where that can run. With neither, `problem` says how to get an engine.
 * @returns {Promise<{ inLab: boolean, problem?: string }>}
 */
export async function chooseEngine() {
  const { locateEngine, openRuntime, USUAL_PATH } = await compiled("runtime/discover.js");
  const { systemClock: clock } = await compiled("base/clock.js");
  const { silentLogger: log } = await compiled("base/context.js");
  let named = true;
  try {
    const location = locateEngine({}, process.env);
    // A socket that exists, or that a setting names, is an engine that the user wants.
    named = location.origin !== USUAL_PATH || existsSync(location.socket);
    await (await openRuntime(location)).info({ log, clock, signal: new AbortController().signal });
    return { inLab: false };
  } catch (error) {
    if (!named && canRunLab()) return { inLab: true };
    const { message, remedy = "" } = /** @type {{ message: string, remedy?: string }} */ (error);
    return { inLab: false, problem: `${message}\n${remedy}` };
  }
}
