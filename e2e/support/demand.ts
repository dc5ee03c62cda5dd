import { expect } from "vitest";
import { resource } from "../../src/base/objects.js";
import { NODES } from "../../src/kube/builtins.js";
import type { KubeClient } from "../../src/kube/client.js";
import { conditionOf, isTrue } from "../../src/kube/conditions.js";
import { SIMULATED } from "../../src/simulated/names.js";
import { until } from "../../test/support/context.js";
import { ctx } from "./engine.js";

const DEPLOYMENTS = resource("apps/v1", "Deployment");
const CLAIM_TEMPLATES = resource("resource.k8s.io/v1", "ResourceClaimTemplate");
const PODS = resource("v1", "Pod");
const GROUP = "capd.cluster.x-k8s.io/group";

/** Work for an autoscaler: Deployments whose Pods tolerate simulated Nodes. */
export class Demand {
  readonly client: KubeClient;

  constructor(client: KubeClient) {
    this.client = client;
  }

  async add(name: string, replicas: number, { limits, claims, tolerations = [], ...spec }) {
    const containers = [{ name: "main", image: "registry.k8s.io/pause:3.10", resources: { limits, claims } }];
    const template = {
      metadata: { labels: { app: name } },
      spec: { containers, tolerations: [{ key: SIMULATED, operator: "Exists" }, ...tolerations], ...spec },
    };
    const metadata = { name, namespace: "default" };
    const selector = { matchLabels: { app: name } };
    await this.client.create(DEPLOYMENTS, { metadata, spec: { replicas, selector, template } }, ctx);
  }

  /** One Pod, with a claim on devices of that driver. */
  async addClaiming(name: string, { driver, count = 1, selector }) {
    const selectors = selector && [{ cel: { expression: selector } }];
    const requests = [{ name, exactly: { deviceClassName: driver, count, selectors } }];
    const template = { metadata: { name, namespace: "default" }, spec: { spec: { devices: { requests } } } };
    await this.client.create(CLAIM_TEMPLATES, template, ctx);
    await this.add(name, 1, {
      claims: [{ name }],
      resourceClaims: [{ name, resourceClaimTemplateName: name }],
    });
  }

  async whyPending(name: string) {
    const { items } = await this.client.list(PODS, { labelSelector: `app=${name}` }, ctx);
    return conditionOf(items[0], "PodScheduled")?.message;
  }

  remove(name: string) {
    return this.client.delete(DEPLOYMENTS, { name, namespace: "default" }, ctx);
  }

  /** Waits until that many of its Pods are Ready, and resolves to their Nodes' names. */
  placed(name: string, count: number) {
    return until(
      async () => {
        const { items } = await this.client.list(PODS, { labelSelector: `app=${name}` }, ctx);
        expect(items.map((pod) => isTrue(pod, "Ready"))).toEqual(Array(count).fill(true));
        return items.map(({ spec }) => spec.nodeName);
      },
      180_000,
      250,
    );
  }

  async nodesOf(group: string) {
    return (await this.client.list(NODES, { labelSelector: `${GROUP}=${group}` }, ctx)).items;
  }

  async namesOf(group: string) {
    return (await this.nodesOf(group)).map(({ metadata }) => metadata.name);
  }
}
