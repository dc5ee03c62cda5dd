import { readFile, realpath } from "node:fs/promises";
import { posix } from "node:path";
import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { urlOf, type EngineLocation } from "../location.js";
import type { OwnContainer } from "../types.js";
import type { DockerApi } from "./api.js";

/** Docker and Podman mount each container's /etc/hostname from a directory that is named by its id. */
export function containerIdIn(mountinfo: string): string | undefined {
  return /containers\/([\da-f]{64})\/(?:userdata\/)?hostname \/etc\/hostname /.exec(mountinfo)?.[1];
}

/** @internal */
export async function ownContainer(
  api: DockerApi,
  location: EngineLocation,
  ctx: Context,
): Promise<OwnContainer | undefined> {
  const id =
    !urlOf(location) && containerIdIn(await readFile("/proc/self/mountinfo", "utf8").catch(() => ""));
  const own = id && (await api.container(id, ctx).inspect().catch(ignoring("NotFound")));
  if (!own) return undefined;
  const socket = await realpath(location.socket);
  const sources = await Promise.all(
    own.Mounts.map(async ({ Source, Destination }) => {
      const rest = posix.relative(await realpath(Destination).catch(() => Destination), socket);
      return rest.startsWith("..") ? [] : [{ rest, path: posix.join(Source, rest) }];
    }),
  );
  return {
    id: own.Id,
    gateway: Object.values(own.NetworkSettings.Networks ?? {}).find(({ Gateway }) => Gateway)?.Gateway,
    socket: sources.flat().toSorted((a, b) => a.rest.length - b.rest.length)[0]?.path,
  };
}
