import { readFile } from "node:fs/promises";
import type { Cluster } from "../../../api/core.js";
import { OURS } from "../../../api/names.js";
import type { Context } from "../../../base/context.js";
import { LABEL } from "../../../base/labels.js";
import { packagePath } from "../../../base/package.js";
import { parseObject } from "../../../base/objects.js";
import { digest } from "../../../base/text.js";
import { launch } from "../../../network/launch.js";
import { runTask } from "../../../runtime/run.js";
import { withPlaneLock } from "../../host/state.js";
import type { Plane } from "../../plane/connect.js";
import { CACHE_PART } from "../../plane/parts.js";
import { addressOf, cacheVolume } from "../../plane/servers.js";
import { MANAGER_IMAGE } from "../../providers/sources.js";
import { CACHE_DATA, CACHE_PORT, CACHE_PROGRAM, CACHE_SETTINGS, type CacheSettings } from "./settings.js";
import type { Usage } from "./store.js";

/** The image cache is a part of the plane, which its clusters share. */

const DEFAULT_LIMIT_BYTES = 10 * 2 ** 30;

export interface CacheUsage extends Usage {
  limitBytes: number;
}

async function storedSettings({ parts }: Plane, ctx: Context): Promise<Partial<CacheSettings>> {
  const text = await parts.runtime.getFile(parts.nameOf(CACHE_PART), CACHE_SETTINGS, ctx);
  return parseObject(text?.toString() ?? "") ?? {};
}

/** Resolves to its URL. `address` is the one that nodes already rely on. A limit that is absent stays as it was. */
export function ensureCache(
  plane: Plane,
  wanted: { limitBytes?: number; address?: string },
  outer: Context,
): Promise<string> {
  const { session, parts, state } = plane;
  const { runtime } = parts;
  const work = async (ctx: Context): Promise<string> => {
    const program = {
      path: CACHE_PROGRAM,
      content: await readFile(packagePath("dist/cache.mjs"), "utf8"),
      mode: 0o644,
    };
    const part = parts.specOf(CACHE_PART, digest(program));
    const found = await runtime.find(part.name, ctx);
    const before = found ? await storedSettings(plane, ctx) : {};
    const settings: CacheSettings = {
      limitBytes: wanted.limitBytes ?? before.limitBytes ?? DEFAULT_LIMIT_BYTES,
      proxy: state.proxy,
      roots: [...new Set([...(before.roots ?? []), ...(session.roots ?? [])])],
    };
    const file = { path: CACHE_SETTINGS, content: JSON.stringify(settings), mode: 0o600 };
    let container = await parts.resume(CACHE_PART, part.labels[LABEL.revision] ?? "", ctx);
    if (container && file.content !== JSON.stringify(before)) await runtime.putFiles(part.name, [file], ctx);
    if (!container) {
      await runtime.ensureImage(MANAGER_IMAGE, ctx);
      await runtime.remove(part.name, ctx);
      const mounts = [{ type: "volume", name: cacheVolume(parts), target: CACHE_DATA } as const];
      const spec = { ...part, image: MANAGER_IMAGE, command: ["node", CACHE_PROGRAM], mounts };
      const address = found?.addresses.ipv4 ?? wanted.address;
      container = await launch(runtime, { spec, address, files: () => [program, file] }, ctx);
    }
    return `http://${addressOf(container)}:${CACHE_PORT}`;
  };
  return withPlaneLock(session, work, outer);
}

/** Starts the cache if the cluster uses it, or makes it again. */
export async function resumeCache(
  plane: Plane,
  { metadata }: Cluster,
  ctx: Context,
  limitBytes?: number,
): Promise<void> {
  const url = metadata.annotations?.[OURS.imageCache];
  if (url && URL.canParse(url)) await ensureCache(plane, { address: new URL(url).hostname, limitBytes }, ctx);
}

/** Removes what was used longest ago, until it holds no more than `bytes`, or than its limit. Undefined with no cache. */
export async function shrinkCache(
  plane: Plane,
  bytes: number | undefined,
  ctx: Context,
): Promise<CacheUsage | undefined> {
  const { parts } = plane;
  const name = parts.nameOf(CACHE_PART);
  if (!(await parts.runtime.find(name, ctx))) return undefined;
  await ensureCache(plane, {}, ctx);
  const { limitBytes = DEFAULT_LIMIT_BYTES } = await storedSettings(plane, ctx);
  const task = {
    purpose: "look into the image cache",
    argv: ["node", CACHE_PROGRAM, String(bytes ?? limitBytes)],
  };
  return { ...(JSON.parse(await runTask(parts.runtime, name, task, ctx)) as Usage), limitBytes };
}
