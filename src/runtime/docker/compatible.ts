import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { collect, type Bytes } from "../../base/streams.js";
import { checkPath, packFiles, unpackFile, VAR_RUN } from "../archive.js";
import type { Login } from "../credentials.js";
import type { EngineLocation } from "../location.js";
import type * as types from "../types.js";
import { DockerApi, SLOW_MS } from "./api.js";
import { exec } from "./exec.js";
import { ensureImage, exportImage, importImages, inspectImage } from "./images.js";
import { ownContainer } from "./own-container.js";
import { unixTime } from "./replies.js";

export function labelFilter(labels: Readonly<Record<string, string | true>>): string {
  const label = Object.entries(labels).map(([key, value]) => (value === true ? key : `${key}=${value}`));
  return JSON.stringify({ label });
}

/** The calls that Docker and Podman's compatible API answer alike. */
export abstract class CompatibleRuntime {
  readonly capabilities: types.Capabilities = {
    stableAddresses: true,
    restartPolicy: true,
    createNetwork: true,
    exportImage: true,
    fileLimits: true,
    keepsFiles: true,
    pause: true,
  };
  protected readonly api: DockerApi;
  protected readonly location: EngineLocation;

  constructor(location: EngineLocation) {
    this.api = new DockerApi(location);
    this.location = location;
  }

  /** By name, by id, or by the start of an id. Rejects with `NotFound`. */
  protected abstract describe(reference: string, ctx: Context): Promise<types.Container>;

  async start(name: string, ctx: Context): Promise<void> {
    await this.api.container(name, ctx).start();
  }

  async stop(name: string, ctx: Context): Promise<void> {
    await this.api.container(name, ctx).stop();
  }

  /** Engines refuse a repeated call, each in its own words, so the state decides. */
  async pause(name: string, ctx: Context): Promise<void> {
    try {
      await this.api.container(name, ctx).pause();
    } catch (cause) {
      if (!hasCode(cause, "EngineError", "NotRunning")) throw cause;
      const { state } = await this.describe(name, ctx);
      if (state === "running") throw cause;
      if (state !== "paused")
        throw new CapdError("NotRunning", `container ${name} is not running`, {
          cause,
          remedy: "Start it first.",
        });
    }
  }

  async unpause(name: string, ctx: Context): Promise<void> {
    try {
      await this.api.container(name, ctx).unpause();
    } catch (error) {
      if (!hasCode(error, "EngineError", "NotRunning")) throw error;
      if ((await this.describe(name, ctx)).state === "paused") throw error;
    }
  }

  async find(name: string, ctx: Context): Promise<types.Container | undefined> {
    const container = await this.describe(name, ctx).catch(ignoring("NotFound"));
    return container?.name === name ? container : undefined;
  }

  async list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    const summaries = await this.api.docker(ctx).listContainers({ all: true, filters: labelFilter(labels) });
    const containers = await Promise.all(
      summaries.map(({ Id }) => this.describe(Id, ctx).catch(ignoring("NotFound"))),
    );
    return containers.filter((container) => container !== undefined);
  }

  exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return exec(this.api, name, request, ctx);
  }

  putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    return this.unpackAt(name, "/", files, ctx);
  }

  async getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    const archive = await this.api.container(name, ctx).getArchive({ path }).catch(ignoring("NotFound"));
    if (archive) return unpackFile(await collect(archive as Bytes));
    // There is one status for a missing file and a missing container. This rejects for the latter.
    await this.describe(name, ctx);
    return undefined;
  }

  async ensureImage(
    name: string,
    ctx: Context,
    onPull?: () => void,
    logins?: readonly Login[],
  ): Promise<void> {
    const image = await this.resolve(name, ctx);
    await ensureImage(this.api, { image, logins, userLogins: this.location.userLogins }, ctx, onPull);
  }

  async imageId(image: string, ctx: Context): Promise<string | undefined> {
    return (await inspectImage(this.api, await this.resolve(image, ctx), ctx))?.Id;
  }

  async exportImage(image: string, ctx: Context): Promise<Bytes> {
    return exportImage(this.api, await this.resolve(image, ctx), ctx);
  }

  importImages(archive: Bytes, ctx: Context): Promise<string[]> {
    return importImages(this.api, archive, ctx);
  }

  async addressesOn(name: string, network: string, ctx: Context): Promise<types.Addresses | undefined> {
    const { NetworkSettings } = await this.api.container(name, ctx).inspect();
    const on = new Map(Object.entries(NetworkSettings.Networks ?? {})).get(network);
    return on && { ipv4: on.IPAddress || undefined, ipv6: on.GlobalIPv6Address || undefined };
  }

  async removeVolume(name: string, ctx: Context): Promise<void> {
    await this.api.docker(ctx).getVolume(encodeURIComponent(name)).remove().catch(ignoring("NotFound"));
  }

  /** @internal */
  ownContainer(ctx: Context): Promise<types.OwnContainer | undefined> {
    return ownContainer(this.api, this.location, ctx);
  }

  /** An id has at least the 12 digits that engines print. They would take a name such as `db` for the start of one. */
  protected async byNameOrId(reference: string, ctx: Context): Promise<types.Container> {
    const found = await this.describe(reference, ctx);
    if (found.name === reference || reference.length >= 12) return found;
    throw new CapdError("NotFound", `no such container: ${reference}`);
  }

  /** The name under which to ask the engine for an image. */
  protected resolve(image: string, _: Context): Promise<string> {
    return Promise.resolve(image);
  }

  /** The files' paths count from `directory`. */
  protected async unpackAt(
    name: string,
    directory: string,
    files: readonly types.FileEntry[],
    ctx: Context,
  ): Promise<void> {
    for (const { path } of files) checkPath(path);
    const put = async (path: string, entries: readonly types.FileEntry[]): Promise<void> => {
      const tar = await packFiles(entries, new Date(ctx.clock.now()));
      // Podman may first fill a node's volume from its image.
      await this.api.container(name, ctx, SLOW_MS).putArchive(tar, { path, copyUIDGID: false });
    };
    const linked = directory === "/" ? files.filter(({ path }) => path.startsWith(`${VAR_RUN}/`)) : [];
    const rest = files.filter((file) => !linked.includes(file));
    if (rest.length > 0 || linked.length === 0) await put(directory, rest);
    if (linked.length === 0) return;
    // Every engine follows a link in the directory that it is given. An image without one gets it from the archive.
    const beneath = linked.map((file) => ({ ...file, path: file.path.slice(VAR_RUN.length) }));
    await put(VAR_RUN, beneath).catch((error: unknown) => {
      if (!hasCode(error, "NotFound")) throw error;
      return put("/", linked);
    });
  }

  /** For `since`. An engine answers a request for events before it has subscribed, and the recent past closes that gap. */
  protected async engineTime(ctx: Context): Promise<number> {
    const { SystemTime } = (await this.api.docker(ctx).info()) as { SystemTime: string };
    return unixTime(SystemTime);
  }
}
