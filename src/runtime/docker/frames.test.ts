import { Readable } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { demultiplex } from "./frames.js";

function frame(stream, data) {
  const header = Buffer.of(stream, 0, 0, 0, 0, 0, 0, 0);
  header.writeUInt32BE(data.length, 4);
  return Buffer.concat([header, data]);
}

async function read(chunks) {
  const output = { stdout: "", stderr: "" };
  for await (const { stream, data } of demultiplex(Readable.from(chunks)))
    output[stream] += data.toString("hex");
  return output;
}

test("the streams stay apart wherever a read ends", async () => {
  const frames = fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array()));
  await fc.assert(
    fc.asyncProperty(frames, fc.integer({ min: 1, max: 30 }), async (sent, size) => {
      const wire = Buffer.concat(sent.map(([stream, data]) => frame(stream, data)));
      const chunks = Array.from({ length: Math.ceil(wire.length / size) }, (_, n) =>
        wire.subarray(n * size, (n + 1) * size),
      );
      const of = (wanted) =>
        Buffer.concat(sent.flatMap(([stream, data]) => (stream === wanted ? [data] : []))).toString("hex");
      expect(await read(chunks)).toEqual({ stdout: of(1), stderr: of(2) });
    }),
    { seed: 1 },
  );
});

test("thousands of frames in one read are fine, and half a frame is an error", async () => {
  const one = frame(1, Buffer.of(7));
  expect((await read([Buffer.concat(Array.from({ length: 20_000 }, () => one))])).stdout).toHaveLength(
    40_000,
  );
  await expect(read([one.subarray(0, 8)])).rejects.toThrow("cut its output short");
});
