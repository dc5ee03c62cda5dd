import { allSettled } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { keyOf, resource, type KubeObject, type ObjectName } from "../../../base/objects.js";
import { hostPort } from "../../../base/text.js";
import { LEASES, NODES, SERVICE_ACCOUNTS, SERVICES, type Service } from "../../../kube/builtins.js";
import { objectPath, type KubeClient } from "../../../kube/client.js";
import { isMirror, isReady, PODS, type Pod } from "../../../kube/pods.js";
import { inspectNode, type NodeState } from "../../../node/inspect.js";
import { proxyIsBehind, reachable, resolves } from "../../../node/probe.js";
import type { ContainerRuntime } from "../../../runtime/types.js";
import { leaderProblems, nodeProblems } from "./nodes.js";
import { isLive, isPodReady, notReady, passedProbes, podProblems, predates } from "./pods.js";
import {
  ENDPOINT_SLICES,
  endpointProblems,
  justStarted,
  leadsFrom,
  mayListenSoon,
  routesOf,
  selects,
  type Route,
} from "./services.js";
import type { Problem } from "./steps.js";

export interface Surveyed {
  /** By Node: its container, for those that are meant to run. */
  containers: ReadonlyMap<string, string>;
  /** Whether a Node that is not Ready is waited for. Otherwise it is left out, with all that is on it. */
  awaits(node: string): boolean;
  hasPodNetwork: boolean;
  /** Of the user's Services and Pods, only this one and its own count. */
  service?: ObjectName;
}

const SYSTEM = "kube-system";
const DNS = { name: "kube-dns", namespace: SYSTEM };
const DEPLOYMENTS = resource<KubeObject & { spec?: { replicas?: number } }>("apps/v1", "Deployment");
const DAEMON_SETS = resource("apps/v1", "DaemonSet");
/** A Pod that fails longer than this after its kubelet's start has not failed to come back. */
const RESTART_MS = 300_000;

/** The looks of one wait, each of which relies on those above it. A node is always asked before the API is. */
export class Survey {
  /** Those that were seen to work. */
  readonly routes = new Map<string, Route>();
  readonly #client: KubeClient;
  readonly #runtime: ContainerRuntime;
  readonly #of: Surveyed;
  /** By Node, for those that count and that we can look into. */
  #states = new Map<string, NodeState>();
  /** The Nodes whose kubelet has just started. */
  #restarted = new Set<string>();
  #pods: Pod[] = [];
  #hasProxy = false;

  constructor(client: KubeClient, runtime: ContainerRuntime, surveyed: Surveyed) {
    [this.#client, this.#runtime, this.#of] = [client, runtime, surveyed];
  }

  async nodes(ctx: Context): Promise<Problem[]> {
    const { containers, hasPodNetwork: needsReady } = this.#of;
    const states = await this.#inspect([...containers.keys()], ctx);
    const [{ items }, { items: leases }] = await Promise.all([
      this.#client.list(NODES, {}, ctx),
      this.#client.list(LEASES, {}, ctx),
    ]);
    const nodes = items.filter((node) => isReady(node) || this.#of.awaits(node.metadata.name));
    this.#states = new Map(
      [...states].filter(([name]) => nodes.some(({ metadata }) => metadata.name === name)),
    );
    const young = [...this.#states].filter(
      ([, { now, kubeletSince = 0 }]) => now - kubeletSince < RESTART_MS,
    );
    this.#restarted = new Set(young.map(([name]) => name));

    const byKey = new Map(leases.map((lease) => [keyOf(lease.metadata), lease]));
    const [{ now = 0 } = {}] = states.values();
    return [
      ...nodes.flatMap((node) => {
        const { name } = node.metadata;
        return nodeProblems(node, {
          state: states.get(name),
          lease: byKey.get(`kube-node-lease/${name}`),
          needsReady,
        });
      }),
      ...leaderProblems(
        leases.filter(({ metadata }) => metadata.namespace === SYSTEM),
        now,
      ),
    ];
  }

  /** Without it, no Pod is admitted. */
  async account(ctx: Context): Promise<Problem[]> {
    const account = await this.#client.get(SERVICE_ACCOUNTS, { name: "default", namespace: "default" }, ctx);
    return account ? [] : [{ subject: "the default ServiceAccount", state: "is missing" }];
  }

  /** Whether there is any node for the further looks. */
  get seesPods(): boolean {
    return this.#of.hasPodNetwork && this.#states.size > 0;
  }

  async pods(ctx: Context): Promise<Problem[]> {
    const states = await this.#inspect([...this.#states.keys()], ctx);
    const probes = new Map<string, Set<string>>();
    // The first look learns which kubelets have Pods from before their start, and have to be asked.
    if (this.#pods.length === 0) await this.#listPods(ctx);
    for (const [name, state] of states) {
      if (!this.#restarted.has(name)) continue;
      const inherited = this.#podsOn(name).some((pod) => !isMirror(pod) && predates(pod, state));
      const path = `${objectPath(NODES, { name })}/proxy/metrics/probes`;
      probes.set(
        name,
        passedProbes(inherited ? await this.#client.transport.text({ method: "GET", path }, ctx) : ""),
      );
    }
    const [services] = await Promise.all([this.#services(ctx), this.#listPods(ctx)]);
    const counts = (pod: Pod): boolean =>
      !this.#of.service || services.some((service) => selects(service, pod));
    return [...states].flatMap(([name, state]) =>
      this.#podsOn(name)
        .filter(counts)
        .flatMap((pod) => podProblems(pod, { state, probed: probes.get(name) })),
    );
  }

  /** kubeadm's two add-ons, unless the cluster was made without them. CoreDNS needs the other. */
  async addOns(ctx: Context): Promise<Problem[]> {
    const client = this.#client;
    const [proxy, coreDns, { items }] = await Promise.all([
      client.get(DAEMON_SETS, { name: "kube-proxy", namespace: SYSTEM }, ctx),
      client.get(DEPLOYMENTS, { name: "coredns", namespace: SYSTEM }, ctx),
      client.list(PODS, { namespace: SYSTEM, labelSelector: "k8s-app in (kube-proxy,kube-dns)" }, ctx),
    ]);
    this.#hasProxy = proxy !== undefined;
    if (!proxy) return [];
    const of = (app: string): Pod[] =>
      items.filter((pod) => isLive(pod) && pod.metadata.labels?.["k8s-app"] === app);
    const problems: Problem[] = of("kube-proxy")
      .filter((pod) => this.#states.has(pod.spec?.nodeName ?? "") && !isPodReady(pod))
      .map((pod) => ({ subject: `kube-proxy on ${pod.spec?.nodeName}`, ...notReady(pod) }));
    const servers = of("kube-dns");
    const here = servers.filter(({ spec }) => !spec?.nodeName || this.#states.has(spec.nodeName));
    if (!coreDns?.spec?.replicas || servers.some(isPodReady) || here.length < servers.length) return problems;
    return [
      ...problems,
      { subject: "CoreDNS", ...(here[0] ? notReady(here[0]) : { state: "has no Pod yet" }) },
    ];
  }

  async endpoints(ctx: Context): Promise<Problem[]> {
    const [services] = await Promise.all([this.#services(ctx), this.#listPods(ctx)]);
    const { items: slices } = await this.#client.list(ENDPOINT_SLICES, {}, ctx);
    const nodes = new Set(this.#states.keys());
    return services.flatMap((service) => endpointProblems(service, slices, this.#pods, nodes));
  }

  async routing(ctx: Context): Promise<Problem[]> {
    if (!this.#hasProxy) return [];
    const [services, { items: slices }] = await Promise.all([
      this.#services(ctx),
      this.#client.list(ENDPOINT_SLICES, {}, ctx),
    ]);
    const states = await this.#inspect([...this.#states.keys()], ctx);
    const nodes = new Set(states.keys());
    const routes = services.flatMap((service) => routesOf(service, slices, nodes));
    return (
      await allSettled([...states].map(([node, state]) => this.#routeFrom(node, state, routes, ctx)))
    ).flat();
  }

  async #routeFrom(node: string, state: NodeState, all: readonly Route[], ctx: Context): Promise<Problem[]> {
    const [runtime, container] = [this.#runtime, this.#containerOf(node)];
    const routes = all.filter((route) => leadsFrom(node, route));
    const proxies = this.#podsOn(node).filter(
      ({ metadata }) => metadata.labels?.["k8s-app"] === "kube-proxy",
    );
    const behind = await proxyIsBehind(runtime, container, ctx, {
      starting: justStarted(proxies, state.now),
    });
    const working = await reachable(runtime, container, routes, ctx);
    for (const route of working) this.routes.set(hostPort(route.address, route.port), route);
    const failed = routes.filter((route) => !working.has(route));
    // What cannot be reached at the Pod's own address either is the application's affair, or a NetworkPolicy's.
    const listening = await reachable(
      runtime,
      container,
      failed.flatMap(({ backends }) => backends),
      ctx,
    );
    const problems: Problem[] = failed
      .filter(
        (route) =>
          route.backends.some((each) => listening.has(each)) || mayListenSoon(route, this.#pods, state.now),
      )
      .map(({ service, port }) => ({
        subject: `the Service ${keyOf(service.metadata)}:${port}, from ${node},`,
        state: "does not lead to its Pods",
        failing: true,
      }));
    if (behind) problems.push({ subject: `kube-proxy on ${node}`, state: "has rules to write" });

    const dns = all.find(({ service, port }) => keyOf(service.metadata) === keyOf(DNS) && port === 53);
    const name = `kubernetes.default.svc.${state.clusterDomain}`;
    if (dns && state.clusterDomain && !(await resolves(runtime, container, dns, name, ctx))) {
      const cutOff =
        !working.has(dns) && dns.backends.every((each) => each.node !== node && !listening.has(each));
      problems.push({
        subject: `CoreDNS, from ${node},`,
        state: cutOff
          ? "cannot be reached: a firewall of the engine's host, or a NetworkPolicy, drops traffic to other nodes' Pods"
          : `does not answer for ${name}`,
        failing: true,
      });
    }
    return problems;
  }

  async #inspect(nodes: readonly string[], ctx: Context): Promise<Map<string, NodeState>> {
    const one = async (node: string): Promise<[string, NodeState][]> => {
      const state = await inspectNode(this.#runtime, this.#containerOf(node), ctx);
      return state ? [[node, state]] : [];
    };
    return new Map((await allSettled(nodes.map(one))).flat());
  }

  async #services(ctx: Context): Promise<Service[]> {
    const { items } = await this.#client.list(SERVICES, {}, ctx);
    const { service } = this.#of;
    return items.filter(
      ({ metadata }) => !service || [service, DNS].some((each) => keyOf(each) === keyOf(metadata)),
    );
  }

  /** Node by node, since simulated ones may hold tens of thousands more. */
  async #listPods(ctx: Context): Promise<void> {
    const listings = await allSettled(
      [...this.#states.keys()].map((node) =>
        this.#client.list(PODS, { fieldSelector: `spec.nodeName=${node}` }, ctx),
      ),
    );
    this.#pods = listings.flatMap(({ items }) => items);
  }

  #podsOn(node: string): Pod[] {
    return this.#pods.filter(({ spec }) => spec?.nodeName === node);
  }

  #containerOf(node: string): string {
    return this.#of.containers.get(node) ?? node;
  }
}
