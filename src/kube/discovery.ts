import type { Context } from "../base/context.js";
import { ignoring } from "../base/errors.js";
import type { Resource } from "../base/objects.js";
import { apiPath, type KubeClient } from "./client.js";

export interface Served extends Resource {
  readonly namespaced: boolean;
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Finds where an API server serves a kind. It remembers each answer, so make a new one after adding CRDs. */
export class Discovery {
  readonly #client: KubeClient;
  readonly #versions = new Map<string, Promise<Served[]>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async find(type: { apiVersion: string; kind: string }, ctx: Context): Promise<Served | undefined> {
    return (await this.#served(type.apiVersion, ctx)).find(({ kind }) => kind === type.kind);
  }

  /** Every kind of the groups that pass `wanted`, in each group's preferred version. `lenient` passes over groups whose server is down. */
  async kindsOf(
    wanted: (group: string) => boolean,
    ctx: Context,
    { lenient = false } = {},
  ): Promise<Served[]> {
    const { groups } = await this.#client.transport.json<{
      groups: { name: string; preferredVersion: { groupVersion: string } }[];
    }>({ method: "GET", path: "/apis" }, ctx);
    const versions = groups
      .filter(({ name }) => wanted(name))
      .map((group) => group.preferredVersion.groupVersion);
    const served = versions.map((version) =>
      this.#served(version, ctx).catch(lenient ? ignoring("ApiUnavailable") : undefined),
    );
    return (await Promise.all(served)).flatMap((kinds) => kinds ?? []);
  }

  #served(apiVersion: string, ctx: Context): Promise<Served[]> {
    const served = this.#versions.get(apiVersion) ?? this.#fetch(apiVersion, ctx);
    this.#versions.set(apiVersion, served);
    return served;
  }

  async #fetch(apiVersion: string, ctx: Context): Promise<Served[]> {
    if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(apiVersion)) return [];
    const list = await this.#client.transport
      .json<ResourceList>({ method: "GET", path: apiPath(apiVersion) }, ctx)
      .catch(ignoring("NotFound"));
    return (list?.resources ?? [])
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }
}
