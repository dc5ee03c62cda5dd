import type { Context } from "../base/context.js";
import { CapdError, ignoring } from "../base/errors.js";
import type { KubeObject, ObjectName, Resource } from "../base/objects.js";
import { Transport, type Connection, type Status } from "./transport.js";

export interface Selection {
  /** All namespaces if absent. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export type WatchEvent<T> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: T }
  | { type: "ERROR"; object: Status };

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
  /** Asks for the next page, if a `limit` cut this one short. */
  continue?: string;
}

export function apiPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

function collectionPath(resource: Resource, namespace: string | undefined): string {
  const within = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : "";
  return `${apiPath(resource.apiVersion)}${within}/${resource.plural}`;
}

export function objectPath(resource: Resource, { name, namespace }: ObjectName): string {
  return `${collectionPath(resource, namespace)}/${encodeURIComponent(name)}`;
}

/** The verbs of the Kubernetes API, on raw JSON. */
export class KubeClient implements Disposable {
  readonly transport: Transport;
  /** Copies that a patch of ours has outdated. A cache goes on giving them out until its watch has caught up. */
  readonly #outdated = new WeakSet<KubeObject>();

  constructor(connection: Connection) {
    this.transport = new Transport(connection);
  }

  get<T extends KubeObject>(resource: Resource<T>, name: ObjectName, ctx: Context): Promise<T | undefined> {
    const path = objectPath(resource, name);
    return this.transport.json<T>({ method: "GET", path }, ctx).catch(ignoring("NotFound"));
  }

  async list<T extends KubeObject>(
    resource: Resource<T>,
    selection: Selection & { limit?: string; continue?: string },
    ctx: Context,
  ): Promise<Listing<T>> {
    const { namespace, ...query } = selection;
    const path = collectionPath(resource, namespace);
    const { items, metadata } = await this.transport.json<{
      items: T[] | null;
      metadata: { resourceVersion: string };
    }>({ method: "GET", path, query }, ctx);
    // Lists of built-in kinds leave the type off their items.
    const { apiVersion, kind } = resource;
    return { items: (items ?? []).map((item) => ({ ...item, apiVersion, kind })), ...metadata };
  }

  watch<T extends KubeObject>(
    resource: Resource<T>,
    from: Selection & { resourceVersion: string; timeoutSeconds: number },
    ctx: Context,
  ): AsyncIterable<WatchEvent<T>> {
    const { namespace, timeoutSeconds, ...rest } = from;
    const query = {
      ...rest,
      watch: "1",
      allowWatchBookmarks: "true",
      timeoutSeconds: String(timeoutSeconds),
    };
    return this.transport.stream({ method: "GET", path: collectionPath(resource, namespace), query }, ctx);
  }

  /** Rejects with `Conflict` if the name is taken. */
  create<T extends KubeObject>(
    resource: Resource<T>,
    object: { metadata: Partial<KubeObject["metadata"]> } & Record<string, unknown>,
    ctx: Context,
    { dryRun = false } = {},
  ): Promise<T> {
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    const path = collectionPath(resource, object.metadata.namespace);
    return this.transport.json({ method: "POST", path, query: { dryRun: dryRun ? "All" : "" }, body }, ctx);
  }

  /** A JSON merge patch. It rejects with `Conflict` if the stored object is no longer the one given. */
  patch<T extends KubeObject>(
    resource: Resource<T>,
    object: T,
    patch: { metadata?: object; spec?: object },
    ctx: Context,
  ): Promise<T> {
    return this.#merge(objectPath(resource, object.metadata), object, patch, ctx);
  }

  /** Like `patch`, on the status subresource. */
  patchStatus<T extends KubeObject>(
    resource: Resource<T>,
    object: T,
    status: object,
    ctx: Context,
  ): Promise<T> {
    return this.#merge(`${objectPath(resource, object.metadata)}/status`, object, { status }, ctx);
  }

  /** Server-side apply, which takes over fields that others own and refuses fields that the kind lacks. */
  apply<T extends KubeObject>(
    resource: Resource,
    object: T,
    ctx: Context,
    { dryRun = false } = {},
  ): Promise<T> {
    const query = {
      fieldManager: "capd",
      force: "true",
      fieldValidation: "Strict",
      dryRun: dryRun ? "All" : "",
    };
    const path = objectPath(resource, object.metadata);
    const contentType = "application/apply-patch+yaml";
    return this.transport.json({ method: "PATCH", path, query, body: object, contentType }, ctx);
  }

  /**
   * Asks for the deletion and does not wait for it. A missing object counts as deleted. With a `resourceVersion`, it
   * rejects with `Conflict` if the object has changed since.
   */
  async delete(resource: Resource, name: ObjectName, ctx: Context, resourceVersion?: string): Promise<void> {
    const body = resourceVersion ? { preconditions: { resourceVersion } } : undefined;
    await this.transport
      .text({ method: "DELETE", path: objectPath(resource, name), body }, ctx)
      .catch(ignoring("NotFound"));
  }

  /** Deletes with no grace period. It rejects with `Conflict` if another object has taken the name. */
  async deleteAtOnce(resource: Resource, { metadata }: KubeObject, ctx: Context): Promise<void> {
    const body = { gracePeriodSeconds: 0, preconditions: { uid: metadata.uid } };
    await this.transport
      .text({ method: "DELETE", path: objectPath(resource, metadata), body }, ctx)
      .catch(ignoring("NotFound"));
  }

  [Symbol.dispose](): void {
    this.transport[Symbol.dispose]();
  }

  async #merge<T extends KubeObject>(
    path: string,
    object: T,
    patch: { metadata?: object; status?: object },
    ctx: Context,
  ): Promise<T> {
    const { name, resourceVersion } = object.metadata;
    if (this.#outdated.has(object))
      throw new CapdError("Conflict", `${object.kind} ${name} has been modified`);
    const body = { ...patch, metadata: { ...patch.metadata, resourceVersion } };
    const stored = await this.transport.json<T>(
      { method: "PATCH", path, body, contentType: "application/merge-patch+json" },
      ctx,
    );
    if (resourceVersion && stored.metadata.resourceVersion !== resourceVersion) this.#outdated.add(object);
    return stored;
  }
}
