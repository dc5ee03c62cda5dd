import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Context } from "../../../base/context.js";
import { CapdError, systemCode } from "../../../base/errors.js";
import { fileError, removeWhole, writeWhole } from "../../../base/files.js";
import { parseObject, type ObjectName } from "../../../base/objects.js";
import { snapshotsDirectory } from "../../host/home.js";
import type { Saved } from "./rewind.js";

const FORMAT = 1;
/** The snapshot of `up --park`. None of a user's can have this name. */
export const FIRST_STATE = "first.state";

/** `snapshots/CLUSTER_NAMESPACE/NAME.json` in CAPD_HOME. It holds the cluster's Secrets. */
export interface SnapshotFile extends Saved {
  createdAt: string;
  /** The uid of the Cluster. */
  cluster: string;
  /** Its Machines' names, by uid. */
  machines: Record<string, string>;
}

const pathOf = (home: string, cluster: ObjectName, name: string): string =>
  join(snapshotsDirectory(home, cluster), `${name}.json`);

export function writeSnapshot(
  home: string,
  cluster: ObjectName,
  name: string,
  content: SnapshotFile,
): Promise<void> {
  return writeWhole(pathOf(home, cluster, name), JSON.stringify({ format: FORMAT, ...content }));
}

async function usersSnapshots(home: string, cluster: ObjectName): Promise<string[]> {
  const files = await readdir(snapshotsDirectory(home, cluster)).catch(() => []);
  return files.flatMap((file) => /^([^.]*)\.json$/.exec(file)?.[1] ?? []);
}

export async function readSnapshot(home: string, cluster: ObjectName, name: string): Promise<SnapshotFile> {
  const path = pathOf(home, cluster, name);
  const text = await readFile(path, "utf8").catch(async (cause: unknown) => {
    if (systemCode(cause) !== "ENOENT") throw fileError("read", path, cause);
    const names = await usersSnapshots(home, cluster);
    throw new CapdError("NotFound", `the cluster ${cluster.name} has no snapshot ${name}`, {
      remedy:
        names.length > 0
          ? `Its snapshots are: ${names.join(", ")}.`
          : `Take one with \`capd snapshot ${cluster.name}\`.`,
    });
  });
  const content = parseObject(text) as (SnapshotFile & { format?: unknown }) | undefined;
  if (content?.format === FORMAT && content.entries && content.machines) return content;
  const newer = Number(content?.format) > FORMAT;
  throw new CapdError(
    newer ? "Unsupported" : "InvalidInput",
    `${path} ${newer ? "was written by a newer capd" : "is damaged"}`,
    {
      remedy: newer ? "Upgrade capd." : "Take the snapshot again.",
    },
  );
}

export function removeSnapshots(home: string, cluster: ObjectName, ctx: Context): void {
  removeWhole(snapshotsDirectory(home, cluster), ctx);
}

export async function removeUsersSnapshots(home: string, cluster: ObjectName, ctx: Context): Promise<void> {
  for (const name of await usersSnapshots(home, cluster)) removeWhole(pathOf(home, cluster, name), ctx);
}
