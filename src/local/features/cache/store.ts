import { createHash, randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import {
  mkdir,
  open,
  readdir,
  readFile,
  rename,
  rm,
  stat,
  utimes,
  writeFile,
  type FileHandle,
} from "node:fs/promises";
import { join } from "node:path";
import { digest as digestOf } from "../../../base/text.js";

/** The cache's files: manifests and layers by their digests, and what each tag last stood for. */

export const DIGEST = /^sha256:[a-f\d]{64}$/;

export interface Usage {
  bytes: number;
  files: number;
}

/** Its bytes have to be read to their end, or be given up with `return`. */
export interface Content {
  size: number | undefined;
  bytes: AsyncIterable<Uint8Array>;
}

interface Download {
  size: number | undefined;
  path: string;
  state: "running" | "done" | "failed";
  news: EventEmitter;
}

const CHUNK = 256 * 1024;

export class Store {
  readonly #root: string;
  readonly #limit: () => number;
  readonly #downloads = new Map<string, Download>();

  constructor(root: string, limit: () => number) {
    this.#root = root;
    this.#limit = limit;
  }

  /** Drops what an earlier process was still writing. */
  async open(): Promise<void> {
    await rm(join(this.#root, "partial"), { recursive: true, force: true });
    for (const name of ["content", "tags", "partial"])
      await mkdir(join(this.#root, name), { recursive: true });
  }

  /** What is still arriving can be read too. Its last bytes come only once the digest has been checked. */
  async read(digest: string): Promise<Content | undefined> {
    const download = this.#downloads.get(digest);
    const partial = download && (await open(download.path).catch(() => undefined));
    if (partial) return { size: download.size, bytes: follow(partial, download) };
    const file = await open(this.#pathOf(digest)).catch(() => undefined);
    if (!file) return undefined;
    await file.utimes(new Date(), new Date());
    return {
      size: (await file.stat()).size,
      bytes: follow(file, { state: "done", news: new EventEmitter() }),
    };
  }

  /** Resolves once it can be read. It is stored whether or not anyone goes on reading. */
  async add(digest: string, { size, bytes }: Content, onError: (error: unknown) => void): Promise<Content> {
    const path = join(this.#root, "partial", randomUUID());
    const file = await open(path, "w");
    const download: Download = { size, path, state: "running", news: new EventEmitter().setMaxListeners(0) };
    const reader = await open(path);
    this.#downloads.set(digest, download);
    void this.#write(digest, bytes, file, download).catch(onError);
    return { size, bytes: follow(reader, download) };
  }

  async tag(name: string): Promise<string | undefined> {
    const digest = await readFile(this.#tagPath(name), "utf8").catch(() => "");
    return DIGEST.test(digest) ? digest : undefined;
  }

  async setTag(name: string, digest: string): Promise<void> {
    if ((await this.tag(name)) !== digest) await writeFile(this.#tagPath(name), digest);
  }

  /** Removes what was used longest ago, until no more than `limit` bytes are left. */
  async shrink(limit = this.#limit()): Promise<Usage> {
    const directory = join(this.#root, "content");
    const look = async (name: string): Promise<{ path: string; size: number; mtimeMs: number }[]> => {
      const path = join(directory, name);
      return stat(path).then(
        ({ size, mtimeMs }) => [{ path, size, mtimeMs }],
        () => [],
      );
    };
    const files = (await Promise.all((await readdir(directory).catch(() => [])).map(look))).flat();
    const usage = { bytes: files.reduce((sum, { size }) => sum + size, 0), files: files.length };
    for (const { path, size } of files.toSorted((a, b) => a.mtimeMs - b.mtimeMs)) {
      if (usage.bytes <= limit) break;
      await rm(path, { force: true });
      [usage.bytes, usage.files] = [usage.bytes - size, usage.files - 1];
    }
    return usage;
  }

  async #write(digest: string, bytes: Content["bytes"], file: FileHandle, download: Download): Promise<void> {
    const hash = createHash("sha256");
    try {
      let last: Uint8Array = new Uint8Array();
      for await (const chunk of bytes) {
        await file.appendFile(last);
        download.news.emit("news");
        hash.update((last = chunk));
      }
      if (`sha256:${hash.digest("hex")}` !== digest)
        throw new Error(`what the registry sent is not ${digest}`);
      await file.appendFile(last);
      await rename(download.path, this.#pathOf(digest));
      await utimes(this.#pathOf(digest), new Date(), new Date());
      await this.shrink();
      download.state = "done";
    } finally {
      if (download.state === "running") download.state = "failed";
      if (this.#downloads.get(digest) === download) this.#downloads.delete(digest);
      download.news.emit("news");
      await file.close();
      await rm(download.path, { force: true });
    }
  }

  #pathOf(digest: string): string {
    if (!DIGEST.test(digest)) throw new Error("not a digest");
    return join(this.#root, "content", digest.replace(":", "-"));
  }

  #tagPath(name: string): string {
    return join(this.#root, "tags", digestOf(name, 32));
  }
}

async function* follow(
  file: FileHandle,
  download: Pick<Download, "state" | "news">,
): AsyncIterable<Uint8Array> {
  try {
    for (;;) {
      const { state } = download;
      const waiting = new AbortController();
      const news = once(download.news, "news", waiting).catch(() => undefined);
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK), 0, CHUNK, null);
      if (bytesRead === 0 && state === "running") await news;
      waiting.abort();
      if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
      else if (state === "failed") throw new Error("the download failed");
      else if (state === "done") return;
    }
  } finally {
    await file.close();
  }
}
