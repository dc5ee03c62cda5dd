import { scope, sleep, type Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import type { Bytes } from "../base/streams.js";
import type { Login } from "../runtime/credentials.js";
import { fullName } from "../runtime/references.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

// The image's entrypoint may have chosen another snapshotter than ctr's default, which containerd 2 unpacks for only
// with --local. 1.6 lacks that flag. With the one platform named, an image may list others whose layers are absent.
const IMPORT = String.raw`snapshotter=$(sed -n 's/^ *snapshotter = "\(.*\)"/\1/p' /etc/containerd/config.toml | head -n 1)
[ -n "$snapshotter" ] || snapshotter=overlayfs
! ctr images import --help | grep -q -e --local || set -- --local "$@"
exec ctr --namespace k8s.io images import --digests --platform "linux/$(uname -m)" --snapshotter "$snapshotter" "$@" -`;
export const CTR_IMAGES = ["ctr", "--namespace", "k8s.io", "images"];
/** CRI learns of an image by an event, a moment after the import. */
const CHECKS = 40;
const CHECK_INTERVAL_MS = 250;

/** Copies an image from the engine into a booted node, pulling it first if the engine lacks it. */
export async function preloadImage(
  runtime: ContainerRuntime,
  name: string,
  image: string,
  ctx: Context,
  logins?: readonly Login[],
): Promise<void> {
  if (!runtime.capabilities.exportImage) {
    throw new CapdError("Unsupported", "this engine cannot export images", {
      remedy: "Remove preLoadImages, and let the node pull them.",
      retryable: false,
    });
  }
  await runtime.ensureImage(image, ctx, undefined, logins);
  const id = await runtime.imageId(image, ctx);
  if (!id) throw new CapdError("ImageUnavailable", `the engine no longer has the image ${image}`);
  using transfer = scope(ctx);
  await importImage(runtime, name, image, id, await runtime.exportImage(image, transfer), transfer);
}

/**
 * Gives a booted node the engine's image `id` from its archive. Resolves once the kubelet would find it as `image`, and
 * otherwise rejects with `ImageUnavailable`.
 */
export async function importImage(
  runtime: ContainerRuntime,
  name: string,
  image: string,
  id: string,
  archive: Bytes,
  ctx: Context,
): Promise<void> {
  await importArchive(runtime, name, image, archive, ctx);
  for (let check = 0; check < CHECKS; check++) {
    if (await hasImage(runtime, name, image, id, ctx)) return;
    await nameImage(runtime, name, image, id, ctx);
    await sleep(CHECK_INTERVAL_MS, ctx);
  }
  throw new CapdError("ImageUnavailable", `${name} does not have the image ${image} after importing it`, {
    remedy: "Check that the image is for the node's platform, and that no build replaced it meanwhile.",
  });
}

/** An archive has no name for an image that was asked for by digest, and Podman's has `localhost/` before a short one. */
async function nameImage(
  runtime: ContainerRuntime,
  name: string,
  image: string,
  id: string,
  ctx: Context,
): Promise<void> {
  const listing = await runTask(
    runtime,
    name,
    { purpose: "list images", argv: [...CTR_IMAGES, "list"] },
    ctx,
  );
  const rows = listing.split("\n").map((line) => {
    const [reference = "", , digest] = line.split(/\s+/);
    return { reference, digest };
  });
  // CRI names each image by the digest of its configuration too.
  const source = rows.find(({ reference, digest }) => reference === id || digest === id);
  const wanted = fullName(image);
  if (!source || rows.some(({ reference, digest }) => reference === wanted && digest === source.digest))
    return;
  const argv = [...CTR_IMAGES, "tag", "--force", source.reference, wanted];
  await runTask(runtime, name, { purpose: `name the image ${image}`, argv }, ctx);
}

/** Gives a booted node the images of an archive that was exported as `image`, under the names that it has for them. */
export async function importArchive(
  runtime: ContainerRuntime,
  name: string,
  image: string,
  stdin: Buffer | Bytes,
  ctx: Context,
): Promise<void> {
  // With no tag CRI goes by the first name in the alphabet, and cannot open ctr's own `import-DATE@DIGEST`.
  const base = image.includes("@") ? ["--base-name", fullName(image).replace(/@.*/s, "")] : [];
  const argv = ["sh", "-c", IMPORT, "capd-import-image", ...base];
  await runTask(runtime, name, { purpose: `import ${image}`, argv, stdin, timeoutMs: 600_000 }, ctx);
}

/** Whether a booted node has this very image under this name. An engine's id is that of its configuration or of its index. */
export async function hasImage(
  runtime: ContainerRuntime,
  name: string,
  image: string,
  id: string,
  ctx: Context,
): Promise<boolean> {
  const { exitCode, stdout } = await runtime.exec(
    name,
    { argv: ["crictl", "inspecti", "--output", "json", fullName(image)] },
    ctx,
  );
  if (exitCode !== 0) return false;
  const { status } = JSON.parse(stdout.toString()) as { status?: { id?: string; repoDigests?: string[] } };
  const hex = (text = ""): string => text.slice(text.lastIndexOf(":") + 1);
  return [status?.id, ...(status?.repoDigests ?? [])].some((known) => hex(known) === hex(id));
}
