import { createReadStream } from "node:fs";
import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Cluster } from "../../../api/core.js";
import { clusterSettings, withSettings } from "../../../api/settings.js";
import { allSettled, Limiter } from "../../../base/async.js";
import { scope, type Context } from "../../../base/context.js";
import { CapdError, hasCode, systemCode } from "../../../base/errors.js";
import { fileError } from "../../../base/files.js";
import { isNode } from "../../../base/labels.js";
import { resourceOf } from "../../../base/objects.js";
import type { Bytes } from "../../../base/streams.js";
import { plural, randomId } from "../../../base/text.js";
import { waitForBoot } from "../../../node/boot.js";
import { hasImage, importImage } from "../../../node/preload.js";
import type { ContainerRuntime } from "../../../runtime/types.js";
import type { Session } from "../../host/session.js";
import { containersOf } from "../../plane/access.js";
import { changeCluster, needsManifests } from "../../plane/change.js";
import type { Plane } from "../../plane/connect.js";
import { infraClusterOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";

/** `-o json` prints it. The lists are of nodes. */
export interface Loaded {
  image: string;
  loaded: string[];
  present: string[];
  /** Those that do not run. */
  skipped: string[];
}

const NODES_AT_ONCE = 8;

const PIECE = 2 ** 20;

export async function readArchive(runtime: ContainerRuntime, path: string, ctx: Context): Promise<string[]> {
  const remedy = "Write it with `docker save -o FILE NAME:TAG`.";
  const stream = createReadStream(path);
  let unreadable: unknown;
  stream.on("error", (error) => (unreadable = error));
  const names = await runtime
    .importImages(stream, ctx)
    .catch((error: unknown) => {
      if (systemCode(unreadable)) throw fileError("read", path, unreadable);
      throw hasCode(error, "InvalidInput")
        ? new CapdError(error.code, `${path}: ${error.message}`, { remedy })
        : error;
    })
    .finally(() => stream.destroy());
  if (names.length > 0) return names;
  throw new CapdError("InvalidInput", `${path} holds no image that has a name`, { remedy });
}

/** The cluster is told first, so a node that comes meanwhile gets them one way or the other. */
export async function loadImages(
  plane: Plane,
  cluster: Cluster,
  images: readonly string[],
  ctx: Context,
): Promise<Loaded[]> {
  const { runtime } = plane.engine;
  const ids = await allSettled(images.map((image) => runtime.imageId(image, ctx)));
  const missing = images.filter((_, index) => !ids[index]);
  if (missing.length > 0) {
    throw new CapdError("ImageUnavailable", `the engine has no image ${missing.join(", ")}`, {
      remedy: "Check the name and its tag, or build or pull it first.",
    });
  }
  await remember(plane, cluster, images, ctx);
  const nodes = (await containersOf(plane, cluster, ctx))
    .filter(isNode)
    .toSorted((a, b) => a.name.localeCompare(b.name));
  const running = nodes.filter(({ state }) => state === "running").map(({ name }) => name);
  const skipped = nodes.map(({ name }) => name).filter((name) => !running.includes(name));
  await allSettled(running.map((name) => waitForBoot(runtime, name, ctx)));

  const results: Loaded[] = [];
  for (const [index, image] of images.entries()) {
    const id = ids[index] ?? "";
    const has = await allSettled(running.map((name) => hasImage(runtime, name, image, id, ctx)));
    const loaded = running.filter((_, position) => !has[position]);
    if (loaded.length > 0) await spread(plane.session, runtime, image, id, loaded, ctx);
    results.push({ image, loaded, present: running.filter((name) => !loaded.includes(name)), skipped });
  }
  return results;
}

/** Names that the engine no longer has are dropped, or a day of builds would slow every new node. */
function remember(
  { client, engine: { runtime } }: Plane,
  cluster: Cluster,
  images: readonly string[],
  ctx: Context,
): Promise<unknown> {
  const change = async (latest: Cluster, objects: PlaneObjects): Promise<unknown> => {
    const infraCluster = infraClusterOf(objects, latest);
    if (!infraCluster) throw needsManifests(latest, "has no DockerCluster or DevCluster");
    const before = clusterSettings(infraCluster.spec).preLoadImages ?? [];
    if (images.every((image) => before.includes(image))) return undefined;
    const ids = await allSettled(before.map((image) => runtime.imageId(image, ctx)));
    const preLoadImages = [...new Set([...before.filter((_, index) => ids[index]), ...images])];
    const spec = withSettings(infraCluster.spec ?? {}, () => ({ preLoadImages }));
    return client.patch(resourceOf(infraCluster), infraCluster, { spec }, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}

/** The engine exports it once, into a file that has no name, and so cannot be left behind. */
async function spread(
  { home, progress }: Session,
  runtime: ContainerRuntime,
  image: string,
  id: string,
  nodes: readonly string[],
  ctx: Context,
): Promise<void> {
  progress.phase(`Exporting ${image}`);
  const path = join(home, `image-${randomId()}.tar`);
  const unwritable = (cause: unknown): Promise<never> =>
    Promise.reject(
      systemCode(cause) && !(cause instanceof CapdError) ? fileError("write", path, cause) : cause,
    );
  const file = await open(path, "wx+", 0o600).catch(unwritable);
  try {
    await rm(path);
    using transfer = scope(ctx);
    for await (const chunk of await runtime.exportImage(image, transfer))
      await file.appendFile(chunk).catch(unwritable);
    const content = async function* (): Bytes {
      for (let position = 0; ;) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(PIECE), 0, PIECE, position);
        if (bytesRead === 0) return;
        position += bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    };
    let left = nodes.length;
    const show = (): void => progress.phase(`Loading ${image}: ${plural(left, "node")} to go`);
    const one = async (name: string): Promise<void> => {
      await importImage(runtime, name, image, id, content(), transfer);
      if (--left > 0) show();
    };
    show();
    const limiter = new Limiter(NODES_AT_ONCE);
    await allSettled(nodes.map((name) => limiter.run(() => one(name), ctx)));
  } finally {
    await file.close();
  }
}
