import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { parseObject } from "../../base/objects.js";
import type { Engine } from "../host/engine.js";
import type { Parts } from "./parts.js";

/** A plane's last use is noted on the engine, since whoever cleans that may not see its CAPD_HOME. */

const PATH = "/capd/use.json";
const FORMAT = 1;

export interface Use {
  /** In milliseconds since 1970. */
  at: number;
  /** The id of the container from which it was used. */
  container?: string;
}

export async function noteUse({ container }: Engine, parts: Parts, ctx: Context): Promise<void> {
  // There a file that is put in takes a further container, and no job runs in one.
  if (!parts.runtime.capabilities.keepsFiles) return;
  const content = JSON.stringify({ format: FORMAT, at: ctx.clock.now(), container });
  await parts.runtime.putFiles(parts.nameOf("etcd"), [{ path: PATH, content, mode: 0o644 }], ctx);
}

export async function lastUse(parts: Parts, ctx: Context): Promise<Use | undefined> {
  const file = await parts.runtime.getFile(parts.nameOf("etcd"), PATH, ctx).catch(ignoring("NotFound"));
  const use = parseObject(file?.toString() ?? "");
  return typeof use?.at === "number" ? (use as unknown as Use) : undefined;
}
