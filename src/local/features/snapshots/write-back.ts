import type { Context } from "../../../base/context.js";
import { Etcd } from "./etcd.js";
import type { SnapshotFile } from "./files.js";
import { replaced, rewind } from "./rewind.js";

/** Controllers that run as Pods go on, and may answer the first pass with writes of their own. */
const PASSES = 3;

export async function writeBack(etcd: Etcd, saved: SnapshotFile, ctx: Context): Promise<number> {
  const changed = new Set<string>();
  for (let pass = 1; pass <= PASSES; pass++) {
    const { entries } = await etcd.read(ctx);
    const turns = rewind(saved, entries);
    if (turns.length === 0) break;
    for (const writes of [replaced(saved, entries), ...turns]) await etcd.write(writes, ctx);
    for (const key of turns.flatMap((writes) => [...writes.keys()]))
      if (!/^\/registry\/(events|leases)\//.test(key)) changed.add(key);
  }
  return changed.size;
}
