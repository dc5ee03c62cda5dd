import type { V1APIGroup, V1APIGroupList, V1APIResourceList } from "@kubernetes/client-node";
import type { Context } from "../base/context.js";
import { ignoring } from "../base/errors.js";
import type { Resource } from "../base/objects.js";
import { apiPath, type KubeClient } from "./client.js";

export interface Served extends Resource {
  readonly namespaced: boolean;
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

  /**
   * Every kind of the groups that pass `wanted`, once: in its group's preferred version, or else in the best that has it.
   * `lenient` passes over versions whose server is down.
   */
  async kindsOf(
    wanted: (group: string) => boolean,
    ctx: Context,
    { lenient = false } = {},
  ): Promise<Served[]> {
    const { groups } = await this.#client.transport.json<V1APIGroupList>(
      { method: "GET", path: "/apis" },
      ctx,
    );
    const kinds = groups
      .filter(({ name }) => wanted(name))
      .map((group) => this.#kindsIn(group, lenient, ctx));
    return (await Promise.all(kinds)).flat();
  }

  async #kindsIn(
    { preferredVersion, versions }: V1APIGroup,
    lenient: boolean,
    ctx: Context,
  ): Promise<Served[]> {
    const lists = (preferredVersion ? [preferredVersion, ...versions] : versions).map(({ groupVersion }) =>
      this.#served(groupVersion, ctx).catch(lenient ? ignoring("ApiUnavailable") : undefined),
    );
    const served = (await Promise.all(lists)).flatMap((kinds) => kinds ?? []);
    return served.filter(({ kind }, at) => served.findIndex((first) => first.kind === kind) === at);
  }

  #served(apiVersion: string, ctx: Context): Promise<Served[]> {
    const served = this.#versions.get(apiVersion) ?? this.#fetch(apiVersion, ctx);
    this.#versions.set(apiVersion, served);
    return served;
  }

  async #fetch(apiVersion: string, ctx: Context): Promise<Served[]> {
    if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(apiVersion)) return [];
    const list = await this.#client.transport
      .json<V1APIResourceList>({ method: "GET", path: apiPath(apiVersion) }, ctx)
      .catch(ignoring("NotFound"));
    return (list?.resources ?? [])
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }
}
