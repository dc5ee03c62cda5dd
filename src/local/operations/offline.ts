import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { readArchive, writeArchive, type Index } from "../features/offline/archive.js";
import { needsOf } from "../features/offline/needs.js";
import { connectEngine, ensureImages, type Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { keepReleaseFile, releaseFile, releaseUrl, type ReleaseFile } from "../providers/release.js";
import type { ClusterSpec } from "../spec/types.js";
import { withRoots } from "./roots.js";

/** `-o json` prints it. The files are the URLs at which they are published. */
export interface Listing {
  images: string[];
  files: string[];
}

export interface OfflineRequest {
  spec: ClusterSpec;
  planeOnly: boolean;
}

function listingOf(images: readonly string[], files: readonly ReleaseFile[]): Listing {
  return { images: [...images], files: files.map((file) => releaseUrl(file)) };
}

async function exportingEngine(session: Session, ctx: Context): Promise<Engine> {
  const engine = await connectEngine(session, ctx);
  if (engine.runtime.capabilities.exportImage) return engine;
  throw new CapdError("Unsupported", `${engine.info.description} can neither export nor import images`, {
    remedy: "Carry those of `capd images list` with its own tools, such as ctr.",
  });
}

/** It needs no engine. */
export async function listImages(
  session: Session,
  { spec, planeOnly }: OfflineRequest,
  ctx: Context,
): Promise<Listing> {
  const { images, files } = await needsOf(withRoots(session, spec), spec, planeOnly, ctx);
  return listingOf(images, files);
}

export async function saveImages(
  given: Session,
  { spec, planeOnly }: OfflineRequest,
  path: string,
  ctx: Context,
): Promise<Listing> {
  const session = withRoots(given, spec);
  const engine = await exportingEngine(session, ctx);
  const { images, files } = await needsOf(session, spec, planeOnly, ctx);
  for (const image of images.filter((name) => name.includes("@")))
    ctx.log.warn(
      {},
      `${image} is named by its digest, which not every engine keeps through a file: name it by a tag`,
    );
  await ensureImages(session, engine, images, ctx);
  const index: Index = {
    architecture: engine.info.architecture,
    images: await allSettled(
      images.map(async (name) => ({ name, id: await engine.runtime.imageId(name, ctx) })),
    ),
    files: await allSettled(
      files.map(async (file) => ({ ...file, text: (await releaseFile(session, file, ctx)).text })),
    ),
  };
  await writeArchive(path, index, (name) => {
    session.progress.phase(`Saving ${name}`);
    return engine.runtime.exportImage(name, ctx);
  });
  return listingOf(images, files);
}

/** An image that the engine has already is passed over. */
export async function loadImages(session: Session, path: string, ctx: Context): Promise<Listing> {
  const { runtime, info } = await exportingEngine(session, ctx);
  const { images, files } = await readArchive(path, ({ architecture }) => {
    if (architecture !== info.architecture)
      throw new CapdError(
        "InvalidInput",
        `${path} holds images for ${architecture}, and the engine is ${info.architecture}`,
        {
          remedy: `Save them on an engine for ${info.architecture}.`,
        },
      );
    return async ({ name, id }, content) => {
      if (id && id === (await runtime.imageId(name, ctx))) return;
      session.progress.phase(`Loading ${name}`);
      await runtime.importImages(content, ctx);
    };
  });
  for (const file of files) await keepReleaseFile(session, file, file.text);
  return listingOf(
    images.map(({ name }) => name),
    files,
  );
}
