import { existsSync } from "node:fs";
import { compiled } from "./run.mjs";

export const LAB = ["bash", "scripts/lab.sh"];

/** @returns {boolean} */
export function canRunLab() {
  return process.getuid?.() === 0 && existsSync("/etc/debian_version");
}

/**
 * The engine that is there, or else the lab where that can run. Otherwise it says how to get an engine and exits.
 * @returns {Promise<"engine" | "lab">}
 */
export async function chooseEngine() {
  const { locateEngine, openRuntime } = await compiled("runtime/discover.js");
  const { systemClock: clock } = await compiled("base/clock.js");
  const { silentLogger: log } = await compiled("base/context.js");
  let named = true;
  try {
    const location = locateEngine({}, process.env);
    // A socket that exists, or that a setting names, is an engine that the user wants.
    named = location.origin !== "the usual path" || existsSync(location.socket);
    await (await openRuntime(location)).info({ log, clock, signal: new AbortController().signal });
    return "engine";
  } catch (error) {
    if (!named && canRunLab()) return "lab";
    const { message, remedy = "" } = /** @type {{ message: string, remedy?: string }} */ (error);
    console.error(`error: ${message}\n${remedy}`);
    return process.exit(1);
  }
}
