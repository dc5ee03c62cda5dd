import type { Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import type { LogOptions } from "../types.js";
import type { Engine } from "./engine.js";
import { bootOf, runs, type Pod } from "./pods.js";
import { BOOT_LOG } from "./requests.js";

const WAIT_MS = 1000;

/** Takes CRI's log format apart. Each line is a time, a stream, `F` or `P` for a part of a line, and the text. */
export class LogReader {
  #rest = "";

  /** What was printed, as far as these bytes and those before them complete a line. */
  take(bytes: Buffer): Buffer {
    // As bytes, since a line may be parted within a character.
    const lines = (this.#rest + bytes.toString("latin1")).split("\n");
    this.#rest = lines.pop() ?? "";
    const texts = lines.map((line) => {
      const [, tag, text] = /^\S+ \w+ (\S+) (.*)$/s.exec(line) ?? [];
      return text === undefined ? "" : text + (tag?.startsWith("P") ? "" : "\n");
    });
    return Buffer.from(texts.join(""), "latin1");
  }
}

export async function logs(
  engine: Engine,
  pod: Pod,
  { from, follow }: LogOptions,
  ctx: Context,
): Promise<Bytes> {
  const path = `${(await engine.layoutOf(pod, ctx)).logs}/${BOOT_LOG}`;
  const boot = bootOf(pod);
  let [offset] =
    from === "now"
      ? await engine.withHelper(pod, (helper) => helper.run([{ do: "size", path }], ctx), ctx)
      : [0];
  const goesOn = async (): Promise<boolean> => {
    if (!follow || !runs(boot)) return false;
    const reply = await engine.client
      .call("ContainerStatus", { containerId: boot.id }, ctx)
      .catch(ignoring("NotFound"));
    return reply?.status.state === "CONTAINER_RUNNING";
  };
  async function* read(): Bytes {
    const reader = new LogReader();
    for (;;) {
      // Asked before the read, so that the last read comes after the last line.
      const more = await goesOn();
      const operation = { do: "read", path, offset, waitMs: more ? WAIT_MS : 0 } as const;
      const [data] = await engine.withHelper(pod, (helper) => helper.run([operation], ctx), ctx);
      const bytes = Buffer.from(data ?? "", "base64");
      if (bytes.length === 0 && !more) return;
      offset += bytes.length;
      yield reader.take(bytes);
    }
  }
  return read();
}
