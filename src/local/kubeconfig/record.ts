import { join } from "node:path";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { readIfPresent, removeWhole, writeWhole } from "../../base/files.js";
import { withLock } from "../../base/lock.js";
import { isRecord, parseObject } from "../../base/objects.js";
import type { Owner } from "./entries.js";

const FORMAT = 1;

/** What the user says of a cluster's context. Each holds until they say otherwise. */
export interface ContextChoice {
  /** A file in place of the one that kubectl would write to, or false for none. */
  kubeconfig?: string | false;
  context?: string;
}

/** One cluster in `contexts.json` in CAPD_HOME. Paths are absolute. */
export interface Placement extends Owner, ContextChoice {
  /** Those that may hold its context. Each is noted before it is written to. */
  files: {
    path: string;
    /** We made it for --kubeconfig, so it goes with its last entry. */
    made?: boolean;
  }[];
}

function recordPath(home: string): string {
  return join(home, "contexts.json");
}

function isPlacement(value: unknown): value is Placement {
  if (!isRecord(value)) return false;
  const { plane, namespace, cluster, kubeconfig, context = "", files } = value;
  return (
    [plane, namespace, cluster, kubeconfig || "", context].every((text) => typeof text === "string") &&
    Array.isArray(files) &&
    files.every((file) => isRecord(file) && typeof file.path === "string")
  );
}

export async function readPlacements(home: string): Promise<Placement[]> {
  const path = recordPath(home);
  const content = await readIfPresent(path);
  if (!content) return [];
  const { format, clusters } = parseObject(content.toString()) ?? {};
  if (format === FORMAT && Array.isArray(clusters) && clusters.every(isPlacement)) return clusters;
  if (typeof format === "number" && format > FORMAT) {
    throw new CapdError("Unsupported", `${path} has format ${format}, which a newer capd wrote`, {
      remedy: "Upgrade capd.",
    });
  }
  throw new CapdError("InvalidInput", `${path} is damaged`, {
    remedy: "Restore it, or remove it. `capd down` then looks for contexts only in the files of KUBECONFIG.",
  });
}

export type Save = (changed: readonly Placement[]) => Promise<void>;

/** Runs `work` under the record's lock. The file is there only while it holds something. */
export function withPlacements<T>(
  home: string,
  work: (placements: Placement[], save: Save, ctx: Context) => Promise<T>,
  ctx: Context,
): Promise<T> {
  const path = recordPath(home);
  const locked = async (ctx: Context): Promise<T> => {
    const save: Save = async (clusters) =>
      clusters.length > 0
        ? writeWhole(path, `${JSON.stringify({ format: FORMAT, clusters }, undefined, 2)}\n`, ctx)
        : removeWhole(path, ctx);
    return work(await readPlacements(home), save, ctx);
  };
  return withLock(path, locked, ctx);
}
