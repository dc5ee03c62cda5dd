import { posix } from "node:path";
import { CapdError } from "../base/errors.js";
import { parseObject } from "../base/objects.js";
import type { ContainerSpec, Mount } from "./types.js";

/** What the adapters share whose containers are Pods: CRI's and Kubernetes'. */

/** It has Node and Debian's tools, and a management plane needs it anyway. */
export const HELPER_IMAGE = "docker.io/library/node:24-bookworm-slim";

/** The annotation that makes a Pod one of our containers. It is a stored format: see docs/formats.md. */
export const RECORD = "capd.cluster.x-k8s.io/container";
export const RECORD_FORMAT = 1;

/** The spec without its environment, which may hold secrets and so lies among the container's files. */
export interface PodRecord extends Omit<ContainerSpec, "env" | "labels"> {
  format: typeof RECORD_FORMAT;
  id: string;
}

/** `holder` names what has the annotations, for an error. */
export function recordIn<T extends PodRecord>(
  annotations: Readonly<Record<string, string>> | undefined,
  holder: string,
): T | undefined {
  const record = parseObject(annotations?.[RECORD] ?? "");
  if (!record || record.format === RECORD_FORMAT) return record as T | undefined;
  throw new CapdError("Unsupported", `${holder} has format ${JSON.stringify(record.format)}`, {
    remedy: "A newer capd made it: upgrade this one.",
  });
}

/** Where a container sees the directory that it shares with its helpers. */
export const SHARED = "/.capd";
/** Where a helper sees the container's volumes, by their numbers. */
export const VOLUMES = `${SHARED}-volumes`;

/** Our own mounts begin with `SHARED`, so none of them is in a mount of the spec's, and none has one in it. */
export function checkTargets(mounts: readonly Mount[], engine: string): void {
  for (const { target } of mounts) {
    const path = posix.resolve("/", target);
    if (path !== "/" && !path.startsWith(SHARED)) continue;
    throw new CapdError("InvalidInput", `nothing can be mounted at ${target} on ${engine}`, {
      remedy: `Choose a target other than /, and one that does not begin with ${SHARED}.`,
      retryable: false,
    });
  }
}

const SEED = `while [ $# -gt 0 ]; do
  [ ! -d "$1" ] || [ -n "$(ls -A "$2")" ] || cp -a "$1/." "$2" || exit
  shift 2
done`;

/** Copies what the image holds at each target into the volume of that number, if it is empty. */
export function seedCommand(targets: readonly string[]): string[] {
  return ["sh", "-c", SEED, "capd-seed", ...targets.flatMap((target, at) => [target, `${VOLUMES}/${at}`])];
}

/** A node's entrypoint rewrites its resolver's configuration, so it gets a copy of what is mounted here. */
export const HOST_RESOLVER = `${SHARED}-resolv.conf`;

const OWN_CGROUPS = String.raw`set -e
mounted=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
printf '%s\n' "$mounted" | sed 's/,release_agent=[^,]*//' | while read -r target type options; do
  umount "$target"
  mount -t "$type" -o "$options" "$type" "$target"
done
[ ! -e ${HOST_RESOLVER} ] || cat ${HOST_RESOLVER} >/etc/resolv.conf
exec "$@"`;

/**
 * CRI gives a privileged container the host's cgroup namespace, and an init system would take the host's cgroups for its
 * own. In a new namespace the hierarchies have to be mounted again, to show only the container's part.
 */
export function inOwnCgroups(command: readonly string[]): string[] {
  return ["unshare", "--cgroup", "sh", "-c", OWN_CGROUPS, "capd-own-cgroups", ...command];
}
