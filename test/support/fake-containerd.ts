import { digest } from "../../src/base/text.js";
import type { Process } from "../../src/runtime/fake/programs.js";
import { fullName } from "../../src/runtime/references.js";

/** The images of the fake engine's nodes, as `ctr` and `crictl` show them. */
export class FakeContainerd {
  /** What an archive calls an image that was exported under this name. Engines write no name for a digest. */
  nameInArchive = (image: string) => (image.includes("@") ? undefined : fullName(image));
  /** How many times `crictl` is asked after an import before it knows of it. Infinity for another platform's image. */
  lag = 0;
  readonly #nodes = new Map<string, Map<string, { id: string; manifest: string; unseen: number }>>();

  imagesOf(node: string) {
    if (!this.#nodes.has(node)) this.#nodes.set(node, new Map());
    return this.#nodes.get(node);
  }

  import({ argv, stdin, spec }: Process) {
    const [, image, id] = /"RepoTags":\["(.*?)"],"Config":"(.*?)"/.exec(stdin.toString());
    const stored = { id, manifest: `sha256:${digest(id, 64)}`, unseen: this.lag };
    const base = argv[4] === "--base-name" ? argv[5] : "import-2026-01-01";
    for (const name of [this.nameInArchive(image), `${base}@${stored.manifest}`, id].filter(Boolean))
      this.imagesOf(spec.name).set(name, stored);
    return 0;
  }

  export({ argv: [, , , , image], spec, stdout }: Process) {
    const { id } = this.imagesOf(spec.name).get(image) ?? {};
    if (id) stdout(JSON.stringify({ RepoTags: [image], Config: id }));
    return id ? 0 : 1;
  }

  ctr({ argv, spec, stdout }: Process) {
    const images = this.imagesOf(spec.name);
    if (argv[5] === "--quiet") {
      for (const name of images.keys()) stdout(`${name}\n`);
      return 0;
    }
    if (argv[4] === "list") {
      stdout("REF TYPE DIGEST SIZE\n");
      for (const [name, { id, manifest, unseen }] of images)
        if (name !== id || unseen <= 0) stdout(`${name}   application/json ${manifest} 1.0 MiB\n`);
      return 0;
    }
    const [source, target] = argv.slice(-2);
    if (!images.has(source) || (images.has(target) && !argv.includes("--force"))) return 1;
    images.set(target, images.get(source));
    return 0;
  }

  inspect({ argv, spec, stdout }: Process) {
    const images = this.imagesOf(spec.name);
    const found = images.get(argv.at(-1));
    const known = found && found.unseen <= 0;
    for (const image of new Set(images.values())) image.unseen--;
    if (known) stdout(JSON.stringify({ status: { id: found.id } }));
    return known ? 0 : 1;
  }
}
