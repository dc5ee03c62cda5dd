import { homedir } from "node:os";
import { resolve } from "node:path";
import type { ClusterOptions } from "./options.js";

/** No shell has seen a path in a file, in an option of the library or after `--flag=`. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

export function fullPath(path: string, directory = "."): string {
  return resolve(directory, expandHome(path));
}

/** With each path on the host replaced by what `change` makes of it. */
export function withPaths(options: ClusterOptions, change: (path: string) => string): ClusterOptions {
  const { cni, mounts, caCerts, providers } = options;
  return {
    ...options,
    cni: cni === undefined || cni === "builtin" || cni === "none" ? cni : change(cni),
    mounts: mounts?.map((mount) => mount.replace(/^[^:]+/, (path) => change(path))),
    caCerts: caCerts?.map((path) => change(path)),
    providers: providers?.map((path) => change(path)),
  };
}
