import { posix } from "node:path";
import type { FileEntry } from "../types.js";
import { isBefore, type Engine } from "./engine.js";
import { toContainer, type ContainerReply } from "./replies.js";

const UNNAMED = /^[\da-f]{64}$/;

/**
 * The files by the directory at which to unpack them. In a container that does not run, Podman looks for a volume only
 * at that directory, and any other volume hides what is unpacked beneath it.
 */
export function byVolume(
  files: readonly FileEntry[],
  container: ContainerReply,
  engine: Engine,
): Map<string, FileEntry[]> {
  // Before 5.4 only the first start fills a volume, and only an empty one. It then brings our files along.
  const filledLater = isBefore(engine, 5, 4) && toContainer(container).state === "created";
  const deepestFirst = (container.Mounts ?? [])
    .filter(({ Type }) => Type === "volume")
    .map(({ Name = "", Destination }) => ({ name: Name, target: posix.resolve("/", Destination) }))
    .toSorted((a, b) => b.target.length - a.target.length);
  const groups = new Map<string, FileEntry[]>();
  for (const file of files) {
    const volume = deepestFirst.find(({ target }) => file.path.startsWith(`${target}/`));
    const directory = !volume || (filledLater && UNNAMED.test(volume.name)) ? "/" : volume.target;
    const path = `/${posix.relative(directory, file.path)}`;
    groups.set(directory, [...(groups.get(directory) ?? []), { ...file, path }]);
  }
  return groups;
}
