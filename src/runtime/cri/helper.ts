import { createCipheriv, randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import type { ExecResult, FileEntry } from "../types.js";
import { helperProgram, type Operation, type Operations } from "./helper-program.js";

/** Linux takes 128 KiB in one argument, and 2 MiB in all. */
const PIECE_LENGTH = 120_000;
const BYTES_AT_ONCE = 1_000_000;
/** The most that one `read` gives. */
const READ_BYTES = 2 ** 22;

export type Exec = (argv: readonly string[], ctx: Context) => Promise<ExecResult>;
type Results<T extends readonly Operation[]> = { [I in keyof T]: Operations[T[I]["do"]][1] };

/**
 * Files and ports of the engine's host, through a container that has Node. CRI has no call for files, and its one exec
 * that needs nothing but the socket takes no input. So requests travel as arguments, and since an engine may log
 * those, they are encrypted with a key that the container has made and printed.
 */
export class Helper {
  readonly #exec: Exec;
  readonly #program: string;
  #key: Buffer | undefined;

  constructor(exec: Exec, keyFile = "/capd.key") {
    this.#exec = exec;
    this.#program = `(${helperProgram.toString()})(${JSON.stringify(keyFile)}, process.argv.slice(1))`;
  }

  /** In order, in one exec. */
  async run<const T extends readonly Operation[]>(operations: T, ctx: Context): Promise<Results<T>> {
    this.#key ??= Buffer.from(await this.#call([], ctx), "base64");
    const nonce = randomBytes(12);
    const cipher = createCipheriv("aes-256-gcm", this.#key, nonce);
    const body = Buffer.concat([
      cipher.update(gzipSync(JSON.stringify(operations), { level: 1 })),
      cipher.final(),
    ]);
    const sealed = Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64");
    const pieces = Array.from({ length: Math.ceil(sealed.length / PIECE_LENGTH) }, (_, index) =>
      sealed.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH),
    );
    return JSON.parse(await this.#call(pieces, ctx)) as Results<T>;
  }

  /** Of any size, in as few execs as will hold them. */
  async write(
    files: readonly (Omit<FileEntry, "content"> & { content: FileEntry["content"] | Bytes })[],
    ctx: Context,
  ): Promise<void> {
    let [batch, room] = [[] as Operation[], BYTES_AT_ONCE];
    for (const { path, content, mode } of files) {
      let append = false;
      for await (const piece of inPieces(content)) {
        const cost = piece.length + path.length + 100;
        if (cost > room && batch.length > 0) {
          await this.run(batch, ctx);
          [batch, room] = [[], BYTES_AT_ONCE];
        }
        batch.push({ do: "write", path, data: piece.toString("base64"), mode, append });
        [append, room] = [true, room - cost];
      }
    }
    if (batch.length > 0) await this.run(batch, ctx);
  }

  async read(path: string, ctx: Context): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    do {
      const [data] = await this.run([{ do: "read", path, offset: pieces.length * READ_BYTES }], ctx);
      if (data === null) return undefined;
      pieces.push(Buffer.from(data, "base64"));
    } while (pieces.at(-1)?.length === READ_BYTES);
    return Buffer.concat(pieces);
  }

  async #call(pieces: readonly string[], ctx: Context): Promise<string> {
    const { exitCode, stdout, stderr } = await this.#exec(
      ["node", "-e", this.#program, "--", ...pieces],
      ctx,
    );
    if (exitCode === 0) return stdout.toString();
    const reason =
      /^\w*Error: (.*)/m.exec(stderr.toString())?.[1] ?? `the helper ended with code ${exitCode}`;
    throw new CapdError("EngineError", `cannot reach files on the engine's host: ${reason}`);
  }
}

/** At least one, so that an empty file is written too. */
async function* inPieces(content: FileEntry["content"] | Bytes): Bytes {
  const whole = typeof content === "string" || Buffer.isBuffer(content);
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of whole ? [Buffer.from(content)] : content) {
    for (
      rest = Buffer.concat([rest, chunk]);
      rest.length > BYTES_AT_ONCE;
      rest = rest.subarray(BYTES_AT_ONCE)
    )
      yield rest.subarray(0, BYTES_AT_ONCE);
  }
  yield rest;
}
