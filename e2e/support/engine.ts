import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../src/base/package.js";
import { CriClient } from "../../src/runtime/cri/client.js";
import { askHost } from "../../src/runtime/cri/host.js";
import { locateEngine, openRuntime } from "../../src/runtime/discover.js";
import { DockerApi } from "../../src/runtime/docker/api.js";
import { rootContext } from "../../test/support/context.js";
import { available, LAB } from "../../test/support/prerequisites.js";
import { run } from "./user.js";

/** It holds Node and a few tools, and the management plane needs it anyway. */
export const TOOLS_IMAGE = "node:24-bookworm-slim";

export const ctx = rootContext();
export const location = locateEngine({}, process.env);
export const runtime = await openRuntime(location);

export const hasEngine = available(
  await runtime.info(ctx).then(
    () => true,
    () => false,
  ),
  "a container engine",
);

/** Only the lab's is ours to restart, and only its network is ours to listen in. */
export const isLabEngine =
  hasEngine && available(location.socket === join(LAB, "docker.sock"), "the lab's Docker");

export async function restartEngine(name = "docker") {
  await run(["bash", packagePath("scripts/lab.sh"), "restart", name]);
}

/** The names of everything on an engine, whoever made it. */
export async function engineContents(at = location) {
  return (await (at.runtime === "cri" ? criContents(at) : dockerContents(at))).toSorted((a, b) =>
    a.localeCompare(b),
  );
}

async function dockerContents(at) {
  const api = new DockerApi(at);
  const get = (path: string, query = {}) => api.json({ method: "GET", path, query }, ctx);
  return [
    ...(await get("/containers/json", { all: "1" })).map(({ Names }) => `container ${Names[0]}`),
    ...((await get("/volumes")).Volumes ?? []).map(({ Name }) => `volume ${Name}`),
    ...(await get("/networks")).map(({ Name }) => `network ${Name}`),
  ];
}

async function criContents(at) {
  const client = new CriClient(at);
  const { root } = await askHost(client, ctx);
  return [
    ...(await client.call("ListPodSandbox", {}, ctx)).items.map(({ metadata }) => `sandbox ${metadata.name}`),
    ...(await client.call("ListContainers", {}, ctx)).containers.map(({ id }) => `container ${id}`),
    ...(existsSync(root) ? readdirSync(root) : []).map((name) => `files ${name}`),
  ];
}
