import type { Context } from "../base/context.js";
import {
  type Session,
  DEFAULT_SNAPSHOT,
  type GroupOptions,
  type ClusterView,
  type ClusterName,
} from "../local/operations/index.js";
import { checkGroups } from "../local/operations/spec.js";
import { checkOptions } from "../local/operations/options.js";
import { attach } from "../local/operations/attach.js";
import { ingressPort, nodePort, servicePort } from "../local/operations/endpoints.js";
import { load } from "../local/operations/load.js";
import { restoreSnapshot } from "../local/operations/restore.js";
import { scaleGroup } from "../local/operations/scale-group.js";
import { scale } from "../local/operations/scale.js";
import { saveSnapshot } from "../local/operations/snapshot.js";
import { viewOf } from "../local/operations/status.js";
import { upgrade } from "../local/operations/upgrade.js";
import type { ContainerRuntime } from "../runtime/types.js";
import { ApiHandle, type Credentials } from "./api.js";
import { BRIEF_MS, LONG_MS, type Calls } from "./calls.js";
import type { LeaseHolder } from "./lease-holder.js";
import { NodeHandle } from "./node.js";
import type { Api, Cluster, Endpoint, Nodes, Patience } from "./types.js";

/** What is found out about a cluster once it is Ready. */
export interface Opened {
  view: ClusterView;
  credentials: Credentials;
  management: Credentials;
  network: string;
  runtime: ContainerRuntime;
}

type Options<Method extends "service" | "attach" | "podLogs" | "restore"> = NonNullable<
  Parameters<Cluster[Method]>[Method extends "restore" ? 0 : 1]
>;

export class ClusterHandle extends ApiHandle implements Cluster {
  readonly name: string;
  readonly management: Api;
  readonly network: string;
  readonly registry: string | undefined;
  readonly #named: ClusterName;
  readonly #runtime: ContainerRuntime;
  readonly #holder: LeaseHolder;
  #nodes!: Nodes;

  constructor(
    calls: Calls,
    holder: LeaseHolder,
    { view, credentials, management, network, runtime }: Opened,
  ) {
    super(calls, credentials);
    this.name = view.name;
    this.management = new ApiHandle(calls, management);
    this.network = network;
    this.registry = view.registry;
    this.#named = { name: view.name, namespace: view.namespace };
    this.#runtime = runtime;
    this.#holder = holder;
    this.#note(view);
  }

  get nodes(): Nodes {
    return this.#nodes;
  }

  async status(options: Patience = {}): Promise<ClusterView> {
    const view = await this.#run("status", options, BRIEF_MS, viewOf);
    this.#note(view);
    return view;
  }

  async loadImage(image: string | readonly string[], options: Patience = {}): Promise<void> {
    await this.#run("loadImage", options, LONG_MS, (session, named, ctx) =>
      load(session, { ...named, images: [image].flat(), archives: [] }, ctx),
    );
  }

  async loadArchive(path: string, options: Patience = {}): Promise<void> {
    await this.#run("loadArchive", options, LONG_MS, (session, named, ctx) =>
      load(session, { ...named, images: [], archives: [path] }, ctx),
    );
  }

  port(wanted: number, options: Patience = {}): Promise<Endpoint> {
    return this.#run("port", options, BRIEF_MS, (session, named, ctx) =>
      nodePort(session, named, wanted, ctx),
    );
  }

  service(name: string, options: Options<"service"> = {}): Promise<Endpoint> {
    return this.#run("service", options, BRIEF_MS, (session, named, ctx) =>
      servicePort(session, named, { ...options, name }, ctx, named.waitMs),
    );
  }

  ingress(options: Parameters<Cluster["ingress"]>[0] = {}): Promise<Endpoint> {
    return this.#run("ingress", options, BRIEF_MS, (session, named, ctx) =>
      ingressPort(session, named, options.tls ?? false, ctx),
    );
  }

  attach(given: string | { getId(): string }, options: Options<"attach">): ReturnType<Cluster["attach"]> {
    const container = typeof given === "string" ? given : given.getId();
    return this.call("attach", options, (client, ctx, left) =>
      attach(
        this.calls.session,
        { cluster: this.#named, client, network: this.network },
        { ...options, container },
        ctx,
        left(),
      ),
    );
  }

  podLogs(pod: string, options: Options<"podLogs"> = {}): Promise<string> {
    const { namespace = "default", container } = options;
    const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(pod)}/log`;
    return this.call("podLogs", options, (client, ctx) =>
      client.transport.text({ method: "GET", path, query: { container } }, ctx),
    );
  }

  async scale(
    { workers, controlPlanes }: Parameters<Cluster["scale"]>[0],
    options: Patience = {},
  ): Promise<void> {
    checkOptions({ workers, controlPlanes }, "scale");
    const [view] = await this.#run("scale", options, LONG_MS, (session, named, ctx) =>
      scale(session, { ...named, workers, controlPlanes }, ctx),
    );
    this.#note(view);
  }

  async scaleGroup(group: GroupOptions, options: Patience = {}): Promise<void> {
    for (const flags of checkGroups(checkOptions({ groups: [group] }, "scaleGroup")))
      this.#note(
        await this.#run("scaleGroup", options, LONG_MS, (session, named, ctx) =>
          scaleGroup(session, { ...flags, ...named }, ctx),
        ),
      );
  }

  async upgrade(version: string, options: Patience & { inPlace?: boolean } = {}): Promise<void> {
    const [view] = await this.#run("upgrade", options, 3 * LONG_MS, (session, named, ctx) =>
      upgrade(session, { ...named, version, inPlace: options.inPlace }, ctx),
    );
    this.#note(view);
  }

  async snapshot(options: Options<"restore"> = {}): Promise<void> {
    const { name: snapshot = DEFAULT_SNAPSHOT } = options;
    await this.#run("snapshot", options, BRIEF_MS, (session, named, ctx) =>
      saveSnapshot(session, { ...named, snapshot }, ctx),
    );
  }

  async restore(options: Options<"restore"> = {}): Promise<void> {
    const { name: snapshot = DEFAULT_SNAPSHOT } = options;
    await this.#run("restore", options, BRIEF_MS, (session, named, ctx) =>
      restoreSnapshot(session, { ...named, snapshot }, ctx),
    );
  }

  collectLogs(directory?: string, options: Patience = {}): Promise<string> {
    return this.#holder.collectLogs(directory, options);
  }

  fail(): Promise<void> {
    return this.#holder.fail();
  }

  stop(options: Patience = {}): Promise<void> {
    return this.#holder.end(options);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  #run<T>(
    what: string,
    patience: Patience,
    usualMs: number,
    work: (session: Session, named: ClusterName & { waitMs: number }, ctx: Context) => Promise<T>,
  ): Promise<T> {
    return this.calls.run(what, patience, usualMs, (ctx, left) =>
      work(this.calls.session, { ...this.#named, waitMs: left() }, ctx),
    );
  }

  #note(view: ClusterView | undefined): void {
    if (!view) return;
    const all = view.machines.map(
      (machine) => new NodeHandle(this.calls, this.#runtime, this.#named, machine),
    );
    this.#nodes = {
      all,
      controlPlanes: all.filter(({ role }) => role !== "worker"),
      workers: all.filter(({ role }) => role === "worker"),
    };
  }
}
