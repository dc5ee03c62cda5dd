/** Where things are in CAPD_HOME. docs/formats.md says what they hold. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { ObjectName } from "../../base/objects.js";
import type { Variables } from "../../base/variables.js";

export function homeDirectory(env: Variables): string {
  if (env.CAPD_HOME) return resolve(env.CAPD_HOME);
  return join(env.XDG_STATE_HOME || join(env.HOME || homedir(), ".local", "state"), "capd");
}

export function statePath(home: string): string {
  return join(home, "plane.json");
}

export function providersDirectory(home: string): string {
  return join(home, "providers");
}

export function autoscalersDirectory(home: string): string {
  return join(home, "autoscalers");
}

export function snapshotsDirectory(home: string, cluster?: ObjectName): string {
  return join(home, "snapshots", cluster ? `${cluster.name}_${cluster.namespace}` : "");
}
