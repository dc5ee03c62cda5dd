import { scope, type Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import type { Bytes } from "../base/streams.js";
import type { Login } from "../runtime/credentials.js";
import { fullName } from "../runtime/references.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

// The image's entrypoint may have chosen another snapshotter than ctr's default. With no --all-platforms,
// an image that lists platforms whose layers the engine lacks still imports.
const IMPORT = String.raw`snapshotter=$(sed -n 's/^ *snapshotter = "\(.*\)"/\1/p' /etc/containerd/config.toml | head -n 1)
[ -n "$snapshotter" ] || snapshotter=overlayfs
exec ctr --namespace k8s.io images import --digests --snapshotter "$snapshotter" -`;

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
  using transfer = scope(ctx);
  await importArchive(runtime, name, image, await runtime.exportImage(image, transfer), transfer);
}

/** Gives a booted node the images of an archive. `what` names them in an error. */
export async function importArchive(
  runtime: ContainerRuntime,
  name: string,
  what: string,
  stdin: Bytes,
  ctx: Context,
): Promise<void> {
  const argv = ["sh", "-c", IMPORT, "capd-import-image"];
  await runTask(runtime, name, { purpose: `import ${what}`, argv, stdin, timeoutMs: 600_000 }, ctx);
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
