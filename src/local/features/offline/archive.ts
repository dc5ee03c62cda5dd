import { createReadStream, createWriteStream } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { extract, pack } from "tar-stream";
import { CapdError, hasCode, systemCode } from "../../../base/errors.js";
import { fileError } from "../../../base/files.js";
import { LARGEST_TEXT } from "../../../base/limits.js";
import { isRecord, parseObject } from "../../../base/objects.js";
import { collectUpTo, type Bytes } from "../../../base/streams.js";
import { randomId } from "../../../base/text.js";
import type { ReleaseFile } from "../../providers/release.js";

/** The file of `capd images save`. docs/formats.md describes it. */

const FORMAT = 1;
const INDEX = "capd.json";

export interface Index {
  /** The engine's. */
  architecture: string;
  images: { name: string; id?: string }[];
  files: (ReleaseFile & { text: string })[];
}

const entryOf = (position: number): string => `images/${position}.tar`;

/** A file that was there stays until the new one is whole. */
export async function writeArchive(
  path: string,
  index: Index,
  exportImage: (name: string) => Promise<Bytes>,
): Promise<void> {
  const [draft, spool] = [`${path}.${randomId()}.new`, `${path}.${randomId()}.new`];
  async function* entries(): Bytes {
    const archive = pack();
    const fill = async (): Promise<void> => {
      archive.entry({ name: INDEX }, JSON.stringify({ format: FORMAT, ...index }));
      for (const [position, { name }] of index.images.entries()) {
        // An entry begins with its size.
        const spooled = createWriteStream(spool);
        await pipeline(await exportImage(name), spooled);
        await pipeline(
          createReadStream(spool),
          archive.entry({ name: entryOf(position), size: spooled.bytesWritten }),
        );
      }
      archive.finalize();
    };
    const filling = fill().catch((error: unknown) => archive.destroy(error as Error));
    try {
      yield* archive as Bytes;
    } finally {
      await filling;
    }
  }
  try {
    await pipeline(entries(), (await open(draft, "wx")).createWriteStream());
    await rename(draft, path);
  } catch (error) {
    throw systemCode(error) && !(error instanceof CapdError) ? fileError("write", path, error) : error;
  } finally {
    for (const each of [draft, spool]) await rm(each, { force: true }).catch(() => undefined);
  }
}

/** `begin` gets the index, and returns what takes each image. That need not read it. */
export async function readArchive(
  path: string,
  begin: (index: Index) => (image: Index["images"][number], content: Bytes) => Promise<void>,
): Promise<Index> {
  const unfit = (problem: string): CapdError =>
    new CapdError("InvalidInput", `${path} ${problem}`, {
      remedy:
        "Give a whole, uncompressed file of `capd images save`. One of `docker save` is for `capd load --archive`.",
    });
  const [file, entries] = [createReadStream(path), extract()];
  let unreadable: unknown;
  pipeline(file, entries).catch((error: unknown) => (unreadable = error));
  let opened: { index: Index; take: ReturnType<typeof begin> } | undefined;
  let position = 0;
  try {
    for await (const entry of entries) {
      const image = opened?.index.images[position];
      if (!opened) {
        const content = entry.header.name === INDEX && (await collectUpTo(entry as Bytes, LARGEST_TEXT));
        const index = checkIndex(parseObject(String(content)), path);
        if (!index) break;
        opened = { index, take: begin(index) };
      } else if (image && entry.header.name === entryOf(position++)) await opened.take(image, entry as Bytes);
      entry.resume();
    }
  } catch (error) {
    if (systemCode(file.errored)?.match(/^E[A-Z]+$/)) throw fileError("read", path, file.errored);
    if (error instanceof CapdError && !(unreadable && hasCode(error, "InvalidInput", "EngineUnavailable")))
      throw error;
  } finally {
    file.destroy();
  }
  if (!opened) throw unfit("is not a file of `capd images save`");
  if (unreadable || position < opened.index.images.length) throw unfit("is cut short or damaged");
  return opened.index;
}

function checkIndex(index: Record<string, unknown> | undefined, path: string): Index | undefined {
  if (Number(index?.format) > FORMAT)
    throw new CapdError("Unsupported", `${path} was written by a newer capd`, { remedy: "Upgrade capd." });
  const hasAll = (list: unknown, ...fields: string[]): boolean =>
    Array.isArray(list) &&
    list.every((item) => isRecord(item) && fields.every((field) => typeof item[field] === "string"));
  return hasAll(index?.images, "name") && hasAll(index?.files, "project", "version", "name", "text")
    ? (index as unknown as Index)
    : undefined;
}
