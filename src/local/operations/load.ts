import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { loadImages, readArchive, type Loaded } from "../features/application/images.js";
import type { Session } from "../host/session.js";
import { withRunningCluster } from "../plane/open.js";
import type { ClusterName } from "../view/find-cluster.js";

export interface LoadRequest extends ClusterName {
  images: readonly string[];
  /** Paths of what `docker save` writes. They go by way of the engine, where later nodes get them from. */
  archives: readonly string[];
}

export async function load(session: Session, request: LoadRequest, outer: Context): Promise<Loaded[]> {
  if (request.images.length + request.archives.length === 0)
    throw new CapdError("Usage", "there is nothing to load", { remedy: "Give --image or --archive." });
  return withRunningCluster(session, request, outer, async (plane, cluster, ctx) => {
    const { runtime, info } = plane.engine;
    if (!runtime.capabilities.exportImage) {
      throw new CapdError("Unsupported", `${info.description} cannot export images`, {
        remedy: "Push the image to a registry that the nodes can reach.",
      });
    }
    const images = [...request.images];
    for (const path of request.archives) {
      session.progress.phase(`Reading ${path}`);
      images.push(...(await readArchive(runtime, path, ctx)));
    }
    return loadImages(plane, cluster, [...new Set(images)], ctx);
  });
}
