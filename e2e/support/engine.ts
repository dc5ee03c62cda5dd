import { locateEngine, openRuntime } from "../../src/runtime/discover.js";
import { DockerApi } from "../../src/runtime/docker/api.js";
import { rootContext } from "../../test/support/context.js";
import { available } from "../../test/support/prerequisites.js";

/** It holds Node and a few tools, and the management plane needs it anyway. */
export const TOOLS_IMAGE = "node:24-bookworm-slim";

export const ctx = rootContext();
const location = locateEngine({}, process.env);
export const runtime = await openRuntime(location);

export const hasEngine = available(
  await runtime.info(ctx).then(
    () => true,
    () => false,
  ),
  "a container engine",
);

/** The names of everything on the engine, whoever made it. */
export async function engineContents() {
  const api = new DockerApi(location);
  const get = (path: string, query = {}) => api.json({ method: "GET", path, query }, ctx);
  return [
    ...(await get("/containers/json", { all: "1" })).map(({ Names }) => `container ${Names[0]}`),
    ...((await get("/volumes")).Volumes ?? []).map(({ Name }) => `volume ${Name}`),
    ...(await get("/networks")).map(({ Name }) => `network ${Name}`),
  ].toSorted((a, b) => a.localeCompare(b));
}
