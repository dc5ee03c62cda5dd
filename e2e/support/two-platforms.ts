import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { extract } from "tar-stream";
import { packFiles } from "../../src/runtime/archive.js";
import { ctx, runtime, TOOLS_IMAGE } from "./engine.js";

const OCI = "application/vnd.oci.image";

/** The tools under another name, as an engine exports an image that lists a platform whose layers it lacks. */
export async function twoPlatformArchive(name: string) {
  const entries = new Map<string, Buffer>();
  for await (const entry of Readable.from(await runtime.exportImage(TOOLS_IMAGE, ctx)).pipe(extract()))
    entries.set(entry.header.name, await buffer(entry));
  const files = [];
  const digestOf = (content) => createHash("sha256").update(content).digest("hex");
  const store = (content, mediaType: string) => {
    files.push({ path: `/blobs/sha256/${digestOf(content)}`, content, mode: 0o644 });
    return { mediaType, digest: `sha256:${digestOf(content)}`, size: content.length };
  };
  const document = (mediaType: string, fields) =>
    store(JSON.stringify({ schemaVersion: 2, mediaType, ...fields }), mediaType);

  const [{ Config, Layers }] = JSON.parse(entries.get("manifest.json").toString());
  const own = document(`${OCI}.manifest.v1+json`, {
    config: store(entries.get(Config), `${OCI}.config.v1+json`),
    layers: Layers.map((path) => store(entries.get(path), `${OCI}.layer.v1.tar`)),
  });
  const index = document(`${OCI}.index.v1+json`, {
    manifests: [
      // The last two are among what containerd takes for the node's own, unless it is told the platform.
      ...["riscv64", "386", "arm"].map((architecture) => ({
        ...own,
        digest: `sha256:${digestOf(architecture)}`,
        platform: { os: "linux", architecture },
      })),
      { ...own, platform: { os: "linux", architecture: (await runtime.info(ctx)).architecture } },
    ],
  });
  const manifests = [{ ...index, annotations: { "io.containerd.image.name": name } }];
  files.push(
    { path: "/index.json", content: JSON.stringify({ schemaVersion: 2, manifests }), mode: 0o644 },
    { path: "/oci-layout", content: '{"imageLayoutVersion":"1.0.0"}', mode: 0o644 },
  );
  return packFiles(files, new Date(0));
}
