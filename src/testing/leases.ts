import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { systemCode } from "../base/errors.js";
import { readIfPresent, writeWhole } from "../base/files.js";
import type { ClusterName } from "../local/operations/index.js";
import type { EngineChoice } from "../runtime/discover.js";

const FORMAT = 1;
/** Its reaper touches a lease this often, which shows it to be alive where its process id means nothing. */
export const TOUCH_MS = 5000;
const STALE_MS = 12 * TOUCH_MS;

/**
 * `leases/ID/lease.json` in CAPD_HOME says that a process uses the plane. It is written before anything is made. The
 * directory also holds that user's kubeconfigs.
 */
export interface Lease {
  pid: number;
  engine: EngineChoice;
  /** The cluster that goes with it. */
  cluster?: string;
  /** The further Clusters of its manifests, which go too. */
  others?: ClusterName[];
}

export function leaseDirectory(home: string, id = ""): string {
  return join(home, "leases", id);
}

export const leasePath = (home: string, id: string): string => join(leaseDirectory(home, id), "lease.json");

export function writeLease(home: string, id: string, lease: Lease): Promise<void> {
  return writeWhole(leasePath(home, id), JSON.stringify({ format: FORMAT, ...lease }));
}

/** Undefined if it is gone, or of a format that is not ours to act on. */
export async function readLease(home: string, id: string): Promise<Lease | undefined> {
  try {
    const lease = JSON.parse(String(await readIfPresent(leasePath(home, id)))) as Lease & {
      format?: unknown;
    };
    return lease.format === FORMAT ? lease : undefined;
  } catch {
    return undefined;
  }
}

export function removeLease(home: string, id: string): Promise<void> {
  return rm(leaseDirectory(home, id), { recursive: true, force: true });
}

export async function leaseIds(home: string): Promise<string[]> {
  return readdir(leaseDirectory(home)).catch(() => []);
}

/** Whether both its process and its reaper are gone, as after a power cut. */
export async function isAbandoned(home: string, id: string, now: number): Promise<boolean> {
  const info = await stat(leasePath(home, id)).catch(() =>
    stat(leaseDirectory(home, id)).catch(() => undefined),
  );
  if (!info || now - info.mtimeMs < STALE_MS) return false;
  const lease = await readLease(home, id);
  if (!lease) return info.isDirectory();
  try {
    process.kill(lease.pid, 0);
    return false;
  } catch (error) {
    return systemCode(error) === "ESRCH";
  }
}
