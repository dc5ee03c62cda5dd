import type { PublishedPort } from "../types.js";

/** What the helper can do, and what each gives. */
export interface Operations {
  /** In place, so that a mount of the file shows the new content. `data` is base64. */
  write: [{ path: string; data: string; mode: number; append?: boolean }, null];
  /** Up to 4 MiB in base64, after waiting for there to be any. Null for what is not a file. */
  read: [{ path: string; offset?: number; waitMs?: number }, string | null];
  size: [{ path: string }, number];
  /** The files beneath it. */
  list: [{ path: string }, string[]];
  /** The names in it. None if it is missing. */
  entries: [{ path: string }, string[]];
  makeDirectory: [{ path: string; mode: number }, null];
  remove: [{ path: string }, null];
  /** Unless the file at `path` exists, does the operations and then makes it. */
  once: [{ path: string; operations: readonly Operation[] }, null];
  /** Whether a program could listen there. */
  isFree: [PublishedPort, boolean];
}

export type Operation = { [K in keyof Operations]: { do: K } & Operations[K][0] }[keyof Operations];

/**
 * The text of this function runs in the helper container, so it may use nothing from outside itself.
 * With no arguments it prints its key. Others are the pieces of a list of operations, sealed with that key.
 */
export async function helperProgram(keyFile: string, pieces: string[]): Promise<void> {
  const fs = process.getBuiltinModule("node:fs");
  const crypto = process.getBuiltinModule("node:crypto");
  const posix = process.getBuiltinModule("node:path");
  if (!fs.existsSync(keyFile)) {
    // Through a link, so that of two that run at once, both end with the first one's whole key.
    const draft = `${keyFile}.${process.pid}`;
    fs.writeFileSync(draft, crypto.randomBytes(32), { mode: 0o600 });
    await fs.promises.link(draft, keyFile).catch(() => undefined);
  }
  const key = fs.readFileSync(keyFile);
  if (pieces.length === 0) return void process.stdout.write(key.toString("base64"));

  const statOf = (path: string): Promise<{ size: number; isFile(): boolean } | undefined> =>
    fs.promises.stat(path).catch(() => undefined);
  const sizeOf = async (path: string): Promise<number> => (await statOf(path))?.size ?? 0;
  const handlers: { [K in keyof Operations]: (input: Operations[K][0]) => unknown } = {
    write({ path, data, mode, append }) {
      fs.mkdirSync(posix.dirname(path), { recursive: true });
      fs.writeFileSync(path, Buffer.from(data, "base64"), { mode, flag: append ? "a" : "w" });
      fs.chmodSync(path, mode);
    },
    async read({ path, offset = 0, waitMs = 0 }) {
      for (const end = Date.now() + waitMs; Date.now() < end && (await sizeOf(path)) <= offset;)
        await new Promise((resolve) => setTimeout(resolve, 20));
      if (!(await statOf(path))?.isFile()) return null;
      const chunks = await fs.createReadStream(path, { start: offset, end: offset + 2 ** 22 - 1 }).toArray();
      return Buffer.concat(chunks as Buffer[]).toString("base64");
    },
    size: ({ path }) => sizeOf(path),
    list: ({ path }) =>
      fs
        .readdirSync(path, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => `/${posix.relative(path, posix.join(entry.parentPath, entry.name))}`),
    entries: ({ path }) => (fs.existsSync(path) ? fs.readdirSync(path) : []),
    async once({ path, operations }) {
      if (fs.existsSync(path)) return;
      for (const operation of operations) await handlers[operation.do](operation as never);
      fs.writeFileSync(path, "");
    },
    makeDirectory({ path, mode }) {
      fs.mkdirSync(path, { recursive: true });
      fs.chmodSync(path, mode);
    },
    remove: ({ path }) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 }),
    isFree: ({ hostIP, hostPort, protocol }) =>
      new Promise((resolve) => {
        const server =
          protocol === "tcp"
            ? process.getBuiltinModule("node:net").createServer().listen(hostPort, hostIP)
            : process
                .getBuiltinModule("node:dgram")
                .createSocket(hostIP.includes(":") ? "udp6" : "udp4")
                .bind(hostPort, hostIP);
        server.on("listening", () => server.close(() => resolve(true)));
        server.on("error", (error: { code?: string }) => resolve(error.code !== "EADDRINUSE"));
      }),
  };

  const sealed = Buffer.from(pieces.join(""), "base64");
  const cipher = crypto
    .createDecipheriv("aes-256-gcm", key, sealed.subarray(0, 12))
    .setAuthTag(sealed.subarray(12, 28));
  const packed = Buffer.concat([cipher.update(sealed.subarray(28)), cipher.final()]);
  const results: unknown[] = [];
  for (const operation of JSON.parse(
    process.getBuiltinModule("node:zlib").gunzipSync(packed).toString(),
  ) as Operation[])
    results.push(await handlers[operation.do](operation as never));
  process.stdout.write(JSON.stringify(results));
}
