import { CLUSTERS, MACHINES } from "../src/api/core.js";
import { DOCKER_CLUSTERS, DOCKER_MACHINES } from "../src/api/kinds.js";
import { CORE } from "../src/api/names.js";
import type { Context } from "../src/base/context.js";
import type { KubeClient } from "../src/kube/client.js";
import { isTrue } from "../src/kube/conditions.js";
import { Informer } from "../src/kube/informer.js";

const isOwnedBy = (kind: string) => (object) =>
  object.metadata.ownerReferences?.some((owner) => owner.kind === kind);
const isProvisioned = ({ status }) => status?.initialization?.provisioned;
const MARKS = new Map<object, Record<string, (object) => unknown>>([
  [CLUSTERS, { stored: () => true }],
  [DOCKER_CLUSTERS, { asked: isOwnedBy("Cluster"), balanced: isProvisioned }],
  [
    MACHINES,
    { data: ({ spec }) => spec.bootstrap.dataSecretName, nodeReady: (object) => isTrue(object, "NodeReady") },
  ],
  [
    DOCKER_MACHINES,
    {
      owned: isOwnedBy("Machine"),
      booted: isProvisioned,
      bootstrapped: (object) => isTrue(object, "BootstrapCompleted"),
      ready: (object) => isTrue(object, "Ready"),
    },
  ],
]);
const WIDTH = 40;

/** When a plane's objects pass each mark on their way to Ready, in seconds. */
export class Timeline {
  /** By the name of a cluster or a machine, which its infrastructure shares. */
  readonly #seen = new Map<string, Record<string, number>>();
  readonly #leaders = new Set<string>();
  #began: number;

  async follow(client: KubeClient, ctx: Context) {
    for (const [resource, marks] of MARKS) {
      const informer = new Informer(client, resource);
      await informer.start(ctx);
      informer.onChange(({ before, after }) => {
        if (!after) return;
        const { name, labels = {} } = after.metadata;
        if (CORE.controlPlane in labels) this.#leaders.add(name);
        for (const [mark, isPast] of Object.entries(marks))
          if (isPast(after) && !(before && isPast(before)))
            this.#seen.set(name, { [mark]: this.#now(), ...this.#seen.get(name) });
      });
    }
  }

  /** Forgets what was before. */
  begin() {
    this.#seen.clear();
    this.#began = performance.now();
  }

  /** For each new machine, how long it waited for the provider, the engine and kubeadm rather than for Cluster API. */
  providersShares() {
    return [...this.#seen.values()]
      .filter((at) => "owned" in at)
      .map(({ owned, booted, data, ready }) => booted - owned + Math.max(0, ready - Math.max(booted, data)));
  }

  /** Of a cluster with one control plane and one worker, whose `capd up` has just returned. Each phase is what it alone held up. */
  phases(): [name: string, seconds: number][] {
    const find = (wanted: (name: string, at: object) => boolean) =>
      [...this.#seen].find(([name, at]) => wanted(name, at))[1];
    const cluster = find((_, at) => "stored" in at);
    const [leader, worker] = [true, false].map((leads) =>
      find((name, at) => "owned" in at && this.#leaders.has(name) === leads),
    );
    const ends = {
      "capd         checks, and stores the Cluster": cluster.stored,
      "Cluster API  makes its objects": cluster.asked,
      "capd, engine start the load balancer": cluster.balanced,
      "Cluster API  makes the first Machine": leader.owned,
      "capd, engine boot it": leader.booted,
      "Cluster API  makes its bootstrap data": leader.data,
      "kubeadm      init": leader.bootstrapped,
      "Cluster API  makes the worker's data": worker.data,
      "kubeadm      join": worker.bootstrapped,
      "capd         sets up the pod network": Math.max(leader.ready, worker.ready),
      "Cluster API  finds the Nodes Ready": Math.max(leader.nodeReady, worker.nodeReady),
      "capd         checks that the cluster serves": this.#now(),
    };
    let last = 0;
    return Object.entries(ends).map(([name, end]) => [name, -last + (last = Math.max(last, end))]);
  }

  #now() {
    return (performance.now() - this.#began) / 1000;
  }
}

export function draw(phases: [name: string, seconds: number][]) {
  const total = phases.reduce((sum, [, seconds]) => sum + seconds, 0);
  const column = (seconds: number) => Math.round((seconds / total) * WIDTH);
  let at = 0;
  const line = ([name, seconds]) => {
    const [from, to] = [column(at), column((at += seconds))];
    return `${name.padEnd(44)}${seconds.toFixed(2).padStart(5)} s ${" ".repeat(from)}${"█".repeat(to - from) || "▏"}`;
  };
  return phases.map(line).join("\n");
}
