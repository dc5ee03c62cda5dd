import { isDeepStrictEqual } from "node:util";
import { allSettled, Wakeup } from "../base/async.js";
import { timestamp } from "../base/clock.js";
import { pause, type Context } from "../base/context.js";
import { CapdError, hasCode, toCapdError } from "../base/errors.js";
import { copyOf } from "../base/objects.js";
import { NODES, type Node } from "../kube/builtins.js";
import type { KubeClient } from "../kube/client.js";
import type { Informer } from "../kube/informer.js";
import { WorkQueue } from "../kube/queue.js";
import { Heartbeats } from "./heartbeats.js";
import { newNode, statusChanges, type NodeDescription } from "./node.js";
import { PodRunner } from "./pod-runner.js";
import { SystemGuard } from "./system-guard.js";

export type { NodeDescription };

export interface NodeState {
  /** Whether the caller's informer holds the Node, with our providerID. */
  registered: boolean;
  error?: CapdError;
}

export interface FleetOptions {
  /** The time between two renewals of a Node's Lease. The default is a kubelet's, 10 s. */
  renewMs?: number;
}

interface Member {
  description: NodeDescription;
  state: NodeState;
  /** `created`: the server has taken the Node, and the informer has yet to show it. */
  progress: "new" | "created" | "seen";
}

const CONCURRENCY = 8;

/** Stands in for the kubelets of all simulated Nodes of one workload cluster. */
export class Fleet {
  readonly #client: KubeClient;
  readonly #nodes: Informer<Node>;
  readonly #changed: (name: string) => void;
  readonly #members = new Map<string, Member>();
  /** Those that wait for the guard before they register. */
  readonly #held = new Set<string>();
  readonly #needed = new Wakeup();
  readonly #queue = new WorkQueue({
    concurrency: CONCURRENCY,
    reconcile: (name, ctx) => this.#reconcile(name, ctx),
  });
  readonly #heartbeats: Heartbeats;
  readonly #pods: PodRunner;
  readonly #guard: SystemGuard;
  /** Set once the Nodes are known. */
  #ctx: Context | undefined;

  /** `nodes` is the caller's to start. `changed` is called when a Node's `state` changes. */
  constructor(
    client: KubeClient,
    nodes: Informer<Node>,
    changed: (name: string) => void,
    options: FleetOptions = {},
  ) {
    this.#client = client;
    this.#nodes = nodes;
    this.#changed = changed;
    this.#heartbeats = new Heartbeats(client, options.renewMs);
    this.#pods = new PodRunner(client);
    this.#guard = new SystemGuard(client, () => {
      for (const name of this.#held) this.#queue.add(name);
      this.#held.clear();
    });
    nodes.onChange(({ object }) => this.#notice(object.metadata.name));
  }

  /** Works until `ctx` ends, and only once. It asks nothing of the server before the first `set`. */
  async start(ctx: Context): Promise<void> {
    await this.#needed.wait(ctx).catch(() => undefined);
    while (!this.#nodes.synced && !ctx.signal.aborted) await pause(50, ctx);
    if (ctx.signal.aborted) return;
    this.#ctx = ctx;
    for (const name of this.#members.keys()) this.#notice(name);
    await allSettled([this.#heartbeats, this.#queue, this.#pods, this.#guard].map((part) => part.run(ctx)));
  }

  set(description: NodeDescription): void {
    const { name, providerID } = description;
    const known = this.#members.get(name);
    if (isDeepStrictEqual(known?.description, description)) return;
    const member: Member =
      known?.description.providerID === providerID
        ? known
        : { description, state: known?.state ?? { registered: false }, progress: "new" };
    member.description = copyOf(description);
    this.#members.set(name, member);
    this.#guard.setActive(true);
    this.#needed.raise();
    this.#notice(name);
  }

  /** Stops serving it, and leaves the Node object for Cluster API to delete. */
  remove(name: string): void {
    this.#members.delete(name);
    this.#held.delete(name);
    this.#silence(name);
    this.#guard.setActive(this.#members.size > 0);
  }

  state(name: string): NodeState {
    return this.#members.get(name)?.state ?? { registered: false };
  }

  /** What needs no request is done here and not in the queue, where a Lease would wait behind registrations. */
  #notice(name: string): void {
    const [member, ctx] = [this.#members.get(name), this.#ctx];
    if (!member || !ctx || ctx.signal.aborted) return;
    const node = this.#ownNode(member);
    if (node) member.progress = "seen";
    if (node && !member.description.silent) {
      this.#heartbeats.serve(node, ctx);
      this.#pods.serve(name, node.spec?.podCIDRs ?? []);
    } else this.#silence(name);
    this.#queue.add(name);
    if (member.state.registered !== Boolean(node)) this.#report(member, this.#obstacle(member));
  }

  #silence(name: string): void {
    this.#heartbeats.drop(name);
    this.#pods.drop(name);
  }

  #ownNode({ description }: Member): Node | undefined {
    const node = this.#nodes.get(description.name);
    return node?.spec?.providerID === description.providerID ? node : undefined;
  }

  /** Why it has no Node and will not register one. */
  #obstacle(member: Member): CapdError | undefined {
    const { name } = member.description;
    if (this.#ownNode(member)) return undefined;
    if (member.progress === "seen")
      return new CapdError("NotFound", `the Node ${name} was deleted, and is not registered again`, {
        remedy: "Delete its Machine to have it replaced.",
      });
    const other = this.#nodes.get(name);
    if (!other) return undefined;
    const owner = other.spec?.providerID ? `the providerID ${other.spec.providerID}` : "no providerID";
    return new CapdError("NameInUse", `a Node named ${name} already exists, with ${owner}`, {
      remedy: "Delete that Node, or give this machine another name.",
    });
  }

  #report(member: Member, error: CapdError | undefined): void {
    const { description, state } = member;
    const registered = this.#ownNode(member) !== undefined;
    if (state.registered === registered && state.error?.message === error?.message) return;
    member.state = { registered, ...(error && { error }) };
    if (this.#members.get(description.name) === member) this.#changed(description.name);
  }

  async #reconcile(name: string, ctx: Context): Promise<void> {
    const member = this.#members.get(name);
    if (!member) return;
    try {
      const idle = member.description.silent || this.#obstacle(member);
      const error = idle ? undefined : await this.#write(member, ctx);
      this.#report(member, this.#obstacle(member) ?? error);
    } catch (cause) {
      if (ctx.signal.aborted || hasCode(cause, "Conflict", "NotFound")) throw cause;
      const { code, message } = toCapdError(cause);
      const remedy =
        code === "ApiError"
          ? "Check the machine's name, labels, taints and resources."
          : "Check the cluster's API server and its kubeconfig Secret.";
      this.#report(
        member,
        new CapdError(code, `cannot write the Node ${name}: ${message}`, { remedy, cause }),
      );
      throw cause;
    }
  }

  /** Resolves to the guard's error, if that holds the registration back. */
  async #write(member: Member, ctx: Context): Promise<CapdError | undefined> {
    const { description } = member;
    const node = this.#ownNode(member);
    if (node) {
      const changes = statusChanges(node, description, timestamp(ctx.clock));
      if (changes) await this.#client.patchStatus(NODES, node, changes, ctx);
    } else if (member.progress === "new") {
      if (!this.#guard.holds) {
        this.#held.add(description.name);
        return this.#guard.error;
      }
      await this.#client.create(NODES, newNode(description, timestamp(ctx.clock)), ctx);
      if (member.progress === "new") member.progress = "created";
    }
    return undefined;
  }
}
