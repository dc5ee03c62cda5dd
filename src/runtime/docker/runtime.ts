import type Docker from "dockerode";
import { sleep, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { jsonLines, type Bytes } from "../../base/streams.js";
import type * as types from "../types.js";
import { post, SLOW_MS } from "./api.js";
import { CompatibleRuntime, labelFilter } from "./compatible.js";
import { createRequest } from "./create-request.js";
import { clientAt, toEngine, type Engine, type InfoReply } from "./engine.js";
import { logs } from "./logs.js";
import { toAddresses, toContainer, toNetwork } from "./replies.js";

const STATE_EVENTS = ["create", "start", "restart", "die", "pause", "unpause", "rename", "update", "destroy"];
const NETWORK_EVENTS = ["connect", "disconnect"];

interface EngineEvent {
  Type?: string;
  Actor?: { Attributes?: Record<string, string> };
}

export class DockerRuntime extends CompatibleRuntime implements types.ContainerRuntime {
  #engine: Engine | undefined;

  async info(ctx: Context): Promise<Engine> {
    const reply = (await this.api.docker(ctx).info()) as InfoReply;
    this.#engine = toEngine(reply, await clientAt(this.location));
    return this.#engine;
  }

  async create(spec: types.ContainerSpec, ctx: Context): Promise<types.Container> {
    const body = createRequest(spec, this.#engine ?? (await this.info(ctx)));
    // The first container of a node image copies hundreds of megabytes into its volume.
    const { id } = await this.api.docker(ctx, SLOW_MS).createContainer(post({ name: spec.name }, body));
    return this.describe(id, ctx);
  }

  async remove(name: string, ctx: Context): Promise<void> {
    // By id: Docker would take a name that no container has for the start of another's id.
    const container = await this.find(name, ctx);
    if (!container) return;
    for (let attempt = 1; ; attempt++) {
      try {
        await this.api
          .container(container.id, ctx)
          .remove({ force: true, v: true })
          .catch(ignoring("NotFound"));
        return;
      } catch (error) {
        const underWay = hasCode(error, "EngineError") && error.message.includes("already in progress");
        if (!underWay || attempt === 300) throw error;
        await sleep(100, ctx);
      }
    }
  }

  async changes(ctx: Context): Promise<AsyncIterable<string>> {
    const since = await this.engineTime(ctx);
    const filters = JSON.stringify({
      type: ["container", "network"],
      event: [...STATE_EVENTS, ...NETWORK_EVENTS],
    });
    return this.#changedNames((await this.api.docker(ctx).getEvents({ filters, since })) as Bytes, ctx);
  }

  async logs(name: string, options: types.LogOptions, ctx: Context): Promise<Bytes> {
    return logs(this.api, await this.#inspect(name, ctx), options, ctx);
  }

  async createNetwork(network: types.Network, ctx: Context): Promise<types.Network> {
    const mtu = await this.#defaultMtu(ctx);
    const body: Docker.NetworkCreateOptions = {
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
    const created = await this.api.docker(ctx).createNetwork(post({}, body));
    return toNetwork(await created.inspect());
  }

  async findNetwork(name: string, ctx: Context): Promise<types.Network | undefined> {
    const reply = await this.#inspectNetwork(name, ctx);
    return reply && toNetwork(reply);
  }

  async listNetworks(labels: types.Labels, ctx: Context): Promise<types.Network[]> {
    return (await this.api.docker(ctx).listNetworks({ filters: labelFilter(labels) })).map(toNetwork);
  }

  async joinNetwork(container: string, network: string, ctx: Context): Promise<void> {
    const found = await this.byNameOrId(container, ctx);
    if (found.networks.includes(network)) return;
    // For a stopped container, Docker would accept any name and fail the next start.
    if (!(await this.findNetwork(network, ctx)))
      throw new CapdError("NotFound", `no such network: ${network}`);
    // From Docker 28 on, the lower priority keeps the default route on the first network.
    const EndpointConfig = { GwPriority: -1 } as Docker.EndpointSettings;
    try {
      await this.#network(network, ctx).connect({ Container: found.id, EndpointConfig });
    } catch (error) {
      if (!hasCode(error, "EngineError") || !/already (exists in|attached to)/.test(error.message))
        throw error;
    }
    if (found.state === "running") return;
    // Docker announces only a running container's joining. An update that changes nothing is announced.
    await this.api.container(found.id, ctx).update({ CpuShares: 0 });
  }

  async networkMembers(name: string, ctx: Context): Promise<types.Addresses[]> {
    // A network's own listing leaves out stopped containers.
    const summaries = await this.api.docker(ctx).listContainers({ all: true });
    const endpoints = summaries.map((summary) => summary.NetworkSettings?.Networks?.[name]);
    return endpoints.filter((endpoint) => endpoint !== undefined).map(toAddresses);
  }

  async removeNetwork(name: string, ctx: Context): Promise<void> {
    const reply = await this.#inspectNetwork(name, ctx);
    if (reply) await this.#network(reply.Id, ctx).remove().catch(ignoring("NotFound"));
  }

  protected async describe(reference: string, ctx: Context): Promise<types.Container> {
    return toContainer(await this.#inspect(reference, ctx));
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

  #inspect(name: string, ctx: Context): Promise<Docker.ContainerInspectInfo> {
    return this.api.container(name, ctx).inspect();
  }

  #network(name: string, ctx: Context): Docker.Network {
    return this.api.docker(ctx).getNetwork(encodeURIComponent(name));
  }

  async #inspectNetwork(name: string, ctx: Context): Promise<Docker.NetworkInspectInfo | undefined> {
    const reply = await this.#network(name, ctx).inspect().catch(ignoring("NotFound"));
    return reply?.Name === name ? reply : undefined;
  }

  /** The engine's MTU setting reaches only its default network, but a host behind a tunnel needs it on all. */
  async #defaultMtu(ctx: Context): Promise<string | undefined> {
    return (await this.#inspectNetwork("bridge", ctx))?.Options?.[MTU_OPTION];
  }
}

const MTU_OPTION = "com.docker.network.driver.mtu";
