import { StringDecoder } from "node:string_decoder";

export { buffer as collect } from "node:stream/consumers";

export type Bytes = AsyncIterable<Buffer>;

/**
 * The lines of a UTF-8 stream, without their endings. A last line with no ending counts. Unlike readline and split2, it
 * does not read ahead, so a reader who stops releases a silent source at once.
 */
export async function* lines(source: Bytes): AsyncGenerator<string> {
  const decoder = new StringDecoder("utf8");
  let rest = "";
  for await (const chunk of source) {
    const parts = decoder.write(chunk).split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop() ?? "";
    for (const part of parts) yield part.replace(/\r+$/, "");
  }
  rest += decoder.end();
  if (rest) yield rest;
}

/** The values of a stream that holds one JSON document on each line. */
export async function* jsonLines<T>(source: Bytes): AsyncGenerator<T> {
  for await (const line of lines(source)) if (line.trim()) yield JSON.parse(line) as T;
}

/** Undefined as soon as there is more than `limit` bytes. The rest is not read. */
export async function collectUpTo(
  source: AsyncIterable<Uint8Array>,
  limit: number,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
