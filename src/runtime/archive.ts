import { posix } from "node:path";
import { Readable } from "node:stream";
import { extract, pack } from "tar-stream";
import { CapdError } from "../base/errors.js";
import { collect } from "../base/streams.js";
import type { FileEntry } from "./types.js";

export function checkPath(path: string): void {
  if (path.startsWith("/") && !path.endsWith("/") && posix.normalize(path) === path && !path.includes("\0"))
    return;
  throw new CapdError("InvalidInput", `${JSON.stringify(path)} is not the plain absolute path of a file`, {
    retryable: false,
  });
}

/** In most images this is an absolute link to /run, which some releases of Docker and Podman refuse to follow. */
export const VAR_RUN = "/var/run";

/** The same place, for an image that is known to have that link. */
export function throughRun(path: string): string {
  return path.replace(/^\/var(?=\/run\/.)/, "");
}

/**
 * A tar archive to unpack at `/`. It has no directory entries: on Docker one would replace a symbolic link
 * such as /var/run, and reset the mode of a directory that exists.
 */
export function packFiles(files: readonly FileEntry[], mtime: Date): Promise<Buffer> {
  const archive = pack();
  for (const { path, content, mode } of files) {
    checkPath(path);
    archive.entry({ name: path.slice(1), mode, mtime, uid: 0, gid: 0 }, Buffer.from(content));
  }
  archive.finalize();
  return collect(Readable.from(archive));
}

/** The content of an archive's first entry, if that is a regular file. */
export async function unpackFile(archive: Buffer): Promise<Buffer | undefined> {
  const entries = extract();
  entries.end(archive);
  for await (const entry of entries) {
    return entry.header.type === "file" ? await collect(Readable.from(entry)) : undefined;
  }
  return undefined;
}
