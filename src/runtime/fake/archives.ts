import { Readable } from "node:stream";
import { CapdError } from "../../base/errors.js";
import { collect, type Bytes } from "../../base/streams.js";
import { digest } from "../../base/text.js";
import { packFiles, unpackFile } from "../archive.js";
import type { FakeImage } from "./programs.js";

interface Entry {
  RepoTags: string[];
  Config: string;
}

/** A fake image is code, so its archive holds only its id. One from elsewhere becomes an image that idles. */
export class FakeArchives {
  readonly #ids = new Map<FakeImage, string>();

  idOf(image: FakeImage): string {
    const id = this.#ids.get(image) ?? `sha256:${digest(this.#ids.size, 64)}`;
    this.#ids.set(image, id);
    return id;
  }

  async pack(name: string, image: FakeImage): Promise<Bytes> {
    const content = JSON.stringify([{ RepoTags: [name], Config: this.idOf(image) } satisfies Entry]);
    return Readable.from([await packFiles([{ path: "/manifest.json", content, mode: 0o644 }], new Date(0))]);
  }

  async unpack(archive: Bytes): Promise<Map<string, FakeImage>> {
    const bytes = await collect(archive);
    try {
      const entries = JSON.parse(String(await unpackFile(bytes))) as Entry[];
      return new Map(
        entries.flatMap(({ RepoTags, Config }) => {
          const image = [...this.#ids].find(([, id]) => id === Config)?.[0] ?? {};
          return RepoTags.map((name) => [name, image]);
        }),
      );
    } catch (cause) {
      throw new CapdError("InvalidInput", "the engine cannot load the archive", { cause, retryable: false });
    }
  }
}
