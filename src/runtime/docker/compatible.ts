import type { Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import type { Bytes } from "../../base/streams.js";
import { packFiles, unpackFile } from "../archive.js";
import type { EngineLocation } from "../location.js";
import type * as types from "../types.js";
import { DockerApi, get, type Call } from "./api.js";
import { exec } from "./exec.js";
import { importImages } from "./images.js";
import { unixTime } from "./replies.js";

export const containerPath = (name: string): string => `/containers/${encodeURIComponent(name)}`;
export const networkPath = (name: string): string => `/networks/${encodeURIComponent(name)}`;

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
    await this.api.bytes({ method: "POST", path: `${containerPath(name)}/start` }, ctx);
  }

  async stop(name: string, ctx: Context): Promise<void> {
    await this.api.bytes({ method: "POST", path: `${containerPath(name)}/stop` }, ctx);
  }

  /** Engines refuse a repeated call, each in its own words, so the state decides. */
  async pause(name: string, ctx: Context): Promise<void> {
    try {
      await this.api.bytes({ method: "POST", path: `${containerPath(name)}/pause` }, ctx);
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
      await this.api.bytes({ method: "POST", path: `${containerPath(name)}/unpause` }, ctx);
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
    const call = get("/containers/json", { all: "1", filters: labelFilter(labels) });
    const summaries = await this.api.json<{ Id: string }[]>(call, ctx);
    const containers = await Promise.all(
      summaries.map(({ Id }) => this.describe(Id, ctx).catch(ignoring("NotFound"))),
    );
    return containers.filter((container) => container !== undefined);
  }

  exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return exec(this.api, containerPath(name), request, ctx);
  }

  putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    return this.unpackAt(name, "/", files, ctx);
  }

  async getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    const call = get(`${containerPath(name)}/archive`, { path });
    const archive = await this.api.bytes(call, ctx).catch(ignoring("NotFound"));
    if (archive) return unpackFile(archive);
    // There is one status for a missing file and a missing container. This rejects for the latter.
    await this.describe(name, ctx);
    return undefined;
  }

  importImages(archive: Bytes, ctx: Context): Promise<string[]> {
    return importImages(this.api, archive, ctx);
  }

  async addressesOn(name: string, network: string, ctx: Context): Promise<types.Addresses | undefined> {
    const { NetworkSettings } = await this.api.json<{
      NetworkSettings: { Networks?: Record<string, { IPAddress?: string; GlobalIPv6Address?: string }> };
    }>(get(`${containerPath(name)}/json`), ctx);
    const on = new Map(Object.entries(NetworkSettings.Networks ?? {})).get(network);
    return on && { ipv4: on.IPAddress || undefined, ipv6: on.GlobalIPv6Address || undefined };
  }

  async removeVolume(name: string, ctx: Context): Promise<void> {
    const path = `/volumes/${encodeURIComponent(name)}`;
    await this.api.bytes({ method: "DELETE", path }, ctx).catch(ignoring("NotFound"));
  }

  /** The files' paths count from `directory`. */
  protected async unpackAt(
    name: string,
    directory: string,
    files: readonly types.FileEntry[],
    ctx: Context,
  ): Promise<void> {
    const tar = await packFiles(files, new Date(ctx.clock.now()));
    const query = { path: directory, copyUIDGID: "false" };
    // Podman may first fill a node's volume from its image.
    const call: Call = {
      method: "PUT",
      path: `${containerPath(name)}/archive`,
      query,
      tar,
      timeoutMs: 600_000,
    };
    await this.api.bytes(call, ctx);
  }

  /** For `since`. An engine answers a request for events before it has subscribed, and the recent past closes that gap. */
  protected async engineTime(ctx: Context): Promise<string> {
    const { SystemTime } = await this.api.json<{ SystemTime: string }>(get("/info"), ctx);
    return unixTime(SystemTime).toFixed(3);
  }
}
