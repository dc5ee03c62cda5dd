import type Docker from "dockerode";
import { realpath } from "node:fs/promises";
import { hostname } from "node:os";
import { sleep, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import { packFiles, unpackFile } from "../archive.js";
import type { Login } from "../credentials.js";
import type { EngineLocation } from "../discover.js";
import type * as types from "../types.js";
import { DockerApi, type Call } from "./api.js";
import { createRequest } from "./create-request.js";
import { toEngine, type Engine, type InfoReply } from "./engine.js";
import { exec } from "./exec.js";
import { ensureImage, exportImage } from "./images.js";
import { logs } from "./logs.js";
import { toAddresses, toContainer, toNetwork, unixTime } from "./replies.js";

const STATE_EVENTS = ["create", "start", "restart", "die", "pause", "unpause", "rename", "update", "destroy"];
const NETWORK_EVENTS = ["connect", "disconnect"];

interface EngineEvent {
  Type?: string;
  Actor?: { Attributes?: Record<string, string> };
}

const get = (path: string, query?: Call["query"]): Call => ({ method: "GET", path, query });
const containerPath = (name: string): string => `/containers/${encodeURIComponent(name)}`;
const networkPath = (name: string): string => `/networks/${encodeURIComponent(name)}`;

function labelFilter(labels: Readonly<Record<string, string | true>>): string {
  const label = Object.entries(labels).map(([key, value]) => (value === true ? key : `${key}=${value}`));
  return JSON.stringify({ label });
}

export class DockerRuntime implements types.ContainerRuntime {
  readonly capabilities = {
    stableAddresses: true,
    restartPolicy: true,
    createNetwork: true,
    exportImage: true,
  };
  readonly #api: DockerApi;
  readonly #location: EngineLocation;
  #engine: Engine | undefined;

  constructor(location: EngineLocation) {
    this.#api = new DockerApi(location);
    this.#location = location;
  }

  async info(ctx: Context): Promise<Engine> {
    const reply = await this.#api.json<InfoReply>(get("/info"), ctx);
    this.#engine = toEngine(reply, { hostname: hostname(), socket: await realpath(this.#location.socket) });
    return this.#engine;
  }

  async create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    const json = createRequest(spec, this.#engine ?? (await this.info(ctx)));
    // The first container of a node image copies hundreds of megabytes into its volume.
    const call: Call = { method: "POST", path: "/containers/create", query: { name: spec.name }, json };
    const { Id } = await this.#api.json<{ Id: string }>({ ...call, timeoutMs: 600_000 }, ctx);
    return toContainer(await this.#inspect(Id, ctx));
  }

  async start(name: string, ctx: Context): Promise<void> {
    await this.#api.bytes({ method: "POST", path: `${containerPath(name)}/start` }, ctx);
  }

  async stop(name: string, ctx: Context): Promise<void> {
    await this.#api.bytes({ method: "POST", path: `${containerPath(name)}/stop` }, ctx);
  }

  async remove(name: string, ctx: Context): Promise<void> {
    // By id: Docker would take a name that no container has for the start of another's id.
    const container = await this.find(name, ctx);
    if (!container) return;
    const call: Call = { method: "DELETE", path: containerPath(container.id), query: { force: "1", v: "1" } };
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#api.bytes(call, ctx).catch(ignoring("NotFound"));
        return;
      } catch (error) {
        const underWay = hasCode(error, "EngineError") && error.message.includes("already in progress");
        if (!underWay || attempt === 300) throw error;
        await sleep(100, ctx);
      }
    }
  }

  async find(name: string, ctx: Context): Promise<types.Container | undefined> {
    const container = await this.#inspect(name, ctx).then(toContainer, ignoring("NotFound"));
    return container?.name === name ? container : undefined;
  }

  async list(labels: Readonly<Record<string, string | true>>, ctx: Context): Promise<types.Container[]> {
    const call = get("/containers/json", { all: "1", filters: labelFilter(labels) });
    const summaries = await this.#api.json<Docker.ContainerInfo[]>(call, ctx);
    const containers = await Promise.all(
      summaries.map(({ Id }) => this.#inspect(Id, ctx).then(toContainer, ignoring("NotFound"))),
    );
    return containers.filter((container) => container !== undefined);
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    // Docker answers before it has subscribed. Asking for the recent past closes that gap.
    const { SystemTime } = await this.#api.json<{ SystemTime: string }>(get("/info"), ctx);
    const filters = JSON.stringify({
      type: ["container", "network"],
      event: [...STATE_EVENTS, ...NETWORK_EVENTS],
    });
    return this.#changedNames(
      await this.#api.stream(get("/events", { filters, since: unixTime(SystemTime).toFixed(3) }), ctx),
      ctx,
    );
  }

  exec(name: string, request: types.ExecRequest, ctx: Context): Promise<types.ExecResult> {
    return exec(this.#api, containerPath(name), request, ctx);
  }

  async putFiles(name: string, files: readonly types.FileEntry[], ctx: Context): Promise<void> {
    const tar = await packFiles(files, new Date(ctx.clock.now()));
    const query = { path: "/", copyUIDGID: "false" };
    await this.#api.bytes({ method: "PUT", path: `${containerPath(name)}/archive`, query, tar }, ctx);
  }

  async getFile(name: string, path: string, ctx: Context): Promise<Buffer | undefined> {
    const call = get(`${containerPath(name)}/archive`, { path });
    const archive = await this.#api.bytes(call, ctx).catch(ignoring("NotFound"));
    if (archive) return unpackFile(archive);
    // Docker gives one status for a missing file and a missing container. This rejects for the latter.
    await this.#inspect(name, ctx);
    return undefined;
  }

  async logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return logs(this.#api, await this.#inspect(name, ctx), options, ctx);
  }

  ensureImage(image: string, ctx: Context, onPull?: () => void, logins?: readonly Login[]): Promise<void> {
    return ensureImage(this.#api, { image, logins, userLogins: this.#location.userLogins }, ctx, onPull);
  }

  exportImage(image: string, ctx: Context): Promise<Bytes> {
    return exportImage(this.#api, image, ctx);
  }

  async createNetwork(network: types.Network, ctx: Context): Promise<types.Network> {
    const mtu = await this.#defaultMtu(ctx);
    const json = {
      Name: network.name,
      Driver: "bridge",
      // Before API 1.44, Docker allows two networks of one name unless told otherwise.
      CheckDuplicate: true,
      Labels: network.labels,
      EnableIPv6: network.subnets.some(({ cidr }) => cidr.includes(":")),
      IPAM: {
        Config: network.subnets.map(({ cidr, dynamicRange }) => ({ Subnet: cidr, IPRange: dynamicRange })),
      },
      Options: mtu ? { [MTU_OPTION]: mtu } : {},
    };
    const { Id } = await this.#api.json<{ Id: string }>(
      { method: "POST", path: "/networks/create", json },
      ctx,
    );
    return toNetwork(await this.#api.json(get(networkPath(Id)), ctx));
  }

  async findNetwork(name: string, ctx: Context): Promise<types.Network | undefined> {
    const reply = await this.#inspectNetwork(name, ctx);
    return reply && toNetwork(reply);
  }

  async listNetworks(labels: types.Labels, ctx: Context): Promise<types.Network[]> {
    const call = get("/networks", { filters: labelFilter(labels) });
    return (await this.#api.json<Docker.NetworkInspectInfo[]>(call, ctx)).map(toNetwork);
  }

  async joinNetwork(container: string, network: string, ctx: Context): Promise<void> {
    const found = await this.find(container, ctx);
    if (!found) throw new CapdError("NotFound", `no such container: ${container}`);
    if (found.networks.includes(network)) return;
    // For a stopped container, Docker would accept any name and fail the next start.
    if (!(await this.findNetwork(network, ctx)))
      throw new CapdError("NotFound", `no such network: ${network}`);
    // From Docker 28 on, the lower priority keeps the default route on the first network.
    const json = { Container: found.id, EndpointConfig: { GwPriority: -1 } };
    try {
      await this.#api.bytes({ method: "POST", path: `${networkPath(network)}/connect`, json }, ctx);
    } catch (error) {
      if (!hasCode(error, "EngineError") || !/already (exists in|attached to)/.test(error.message))
        throw error;
    }
    if (found.state === "running") return;
    // Docker announces only a running container's joining. An update that changes nothing is announced.
    await this.#api.bytes(
      { method: "POST", path: `${containerPath(found.id)}/update`, json: { CpuShares: 0 } },
      ctx,
    );
  }

  async networkMembers(name: string, ctx: Context): Promise<types.Addresses[]> {
    // A network's own listing leaves out stopped containers.
    const summaries = await this.#api.json<Docker.ContainerInfo[]>(
      get("/containers/json", { all: "1" }),
      ctx,
    );
    const endpoints = summaries.map((summary) => summary.NetworkSettings?.Networks?.[name]);
    return endpoints.filter((endpoint) => endpoint !== undefined).map(toAddresses);
  }

  async removeNetwork(name: string, ctx: Context): Promise<void> {
    const reply = await this.#inspectNetwork(name, ctx);
    if (reply) await this.#delete(networkPath(reply.Id), ctx);
  }

  removeVolume(name: string, ctx: Context): Promise<void> {
    return this.#delete(`/volumes/${encodeURIComponent(name)}`, ctx);
  }

  async *#changedNames(events: Bytes, ctx: Context): AsyncGenerator<string> {
    for await (const { Type, Actor } of jsonLines<EngineEvent>(events)) {
      const { name, oldName, container } = Actor?.Attributes ?? {};
      // A network's event gives its container by id.
      const names =
        Type === "network"
          ? [container && (await this.#inspect(container, ctx).catch(ignoring("NotFound")))?.Name]
          : [oldName, name];
      for (const changed of names) if (changed) yield changed.replace(/^\//, "");
    }
  }

  async #delete(path: string, ctx: Context): Promise<void> {
    await this.#api.bytes({ method: "DELETE", path }, ctx).catch(ignoring("NotFound"));
  }

  #inspect(name: string, ctx: Context): Promise<Docker.ContainerInspectInfo> {
    return this.#api.json(get(`${containerPath(name)}/json`), ctx);
  }

  async #inspectNetwork(name: string, ctx: Context): Promise<Docker.NetworkInspectInfo | undefined> {
    const call = get(networkPath(name));
    const reply = await this.#api.json<Docker.NetworkInspectInfo>(call, ctx).catch(ignoring("NotFound"));
    return reply?.Name === name ? reply : undefined;
  }

  /** The engine's MTU setting reaches only its default network, but a host behind a tunnel needs it on all. */
  async #defaultMtu(ctx: Context): Promise<string | undefined> {
    return (await this.#inspectNetwork("bridge", ctx))?.Options?.[MTU_OPTION];
  }
}

const MTU_OPTION = "com.docker.network.driver.mtu";
