import { CapdError } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";

export interface Piece {
  stream: "stdout" | "stderr";
  data: Buffer;
}

const HEADER_BYTES = 8;

/**
 * Splits the output of a process without a terminal. Each frame is a stream number, three unused bytes, a
 * big-endian length and that much data. A read may end anywhere, so a frame may come as several pieces.
 * dockerode's `demuxStream` overflows the stack on many small frames, ignores backpressure and ends no output.
 */
export async function* demultiplex(source: Bytes): AsyncGenerator<Piece> {
  let header: Buffer = Buffer.alloc(0);
  let stream: Piece["stream"] = "stdout";
  let remaining = 0;
  for await (const chunk of source) {
    for (let at = 0; at < chunk.length;) {
      const data = chunk.subarray(at, at + (remaining || HEADER_BYTES - header.length));
      at += data.length;
      if (remaining > 0) {
        remaining -= data.length;
        yield { stream, data };
        continue;
      }
      header = Buffer.concat([header, data]);
      if (header.length < HEADER_BYTES) continue;
      stream = header.readUInt8(0) >= 2 ? "stderr" : "stdout";
      remaining = header.readUInt32BE(4);
      header = Buffer.alloc(0);
    }
  }
  if (remaining > 0 || header.length > 0)
    throw new CapdError("EngineError", "the engine cut its output short");
}
