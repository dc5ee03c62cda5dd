import { expect, onTestFinished } from "vitest";
import { CLUSTERS, MACHINES } from "../../src/api/core.js";
import { DOCKER, GROUP, type Family } from "../../src/api/kinds.js";
import { LABEL } from "../../src/base/labels.js";
import { randomId, toBase64 } from "../../src/base/text.js";
import { formatYaml } from "../../src/base/yaml.js";
import { EVENTS, NAMESPACES, SECRETS } from "../../src/kube/builtins.js";
import { objectPath } from "../../src/kube/client.js";
import { conditionOf } from "../../src/kube/conditions.js";
import { kubeconfigFor } from "../../src/kube/kubeconfig.js";
import { until } from "./context.js";
import { VERSION } from "./fake-images.js";
import type { HostPlane } from "./host-plane.js";

/** One test's namespace in a plane, with hand-made Clusters and Machines. */
export class Stage {
  readonly namespace = `t-${randomId().slice(0, 6)}`;
  readonly plane: HostPlane;
  /** Its Cluster's name. */
  readonly name: string;
  readonly family: Family;

  private constructor(plane: HostPlane, name: string | undefined, family: Family) {
    this.plane = plane;
    this.family = family;
    this.name = name ?? `c${randomId().slice(0, 6)}`;
  }

  static async open(plane: HostPlane, name?: string, family = DOCKER) {
    const stage = new Stage(plane, name, family);
    const { engine } = plane;
    const hooks = { before: engine.before, onStep: engine.onStep, bootLog: engine.bootLog };
    onTestFinished(() => void Object.assign(engine, hooks));
    await plane.client.create(NAMESPACES, { metadata: { name: stage.namespace } }, plane.ctx);
    return stage;
  }

  create(resource, name: string, { metadata = {}, ...rest } = {}) {
    const object = { metadata: { name, namespace: this.namespace, ...metadata }, ...rest };
    return this.plane.client.create(resource, object, this.plane.ctx);
  }

  get(resource, name: string) {
    return this.plane.client.get(resource, { name, namespace: this.namespace }, this.plane.ctx);
  }

  async list(resource) {
    return (await this.plane.client.list(resource, { namespace: this.namespace }, this.plane.ctx)).items;
  }

  patch(resource, name: string, body: object, subresource = "") {
    const path = objectPath(resource, { name, namespace: this.namespace }) + subresource;
    const request = { method: "PATCH", path, body, contentType: "application/merge-patch+json" };
    return this.plane.client.transport.json(request, this.plane.ctx);
  }

  /** As `kubectl replace` does. */
  replace(resource, name: string, rest = {}) {
    return until(async () => {
      const { apiVersion, kind, metadata } = await this.get(resource, name);
      const body = {
        apiVersion,
        kind,
        metadata: { name, resourceVersion: metadata.resourceVersion },
        ...rest,
      };
      return this.plane.client.transport.json(
        { method: "PUT", path: objectPath(resource, metadata), body },
        this.plane.ctx,
      );
    });
  }

  delete(resource, name: string) {
    return this.plane.client.delete(resource, { name, namespace: this.namespace }, this.plane.ctx);
  }

  /** From now on the plane's own API server plays the workload cluster. */
  kubeconfig() {
    return this.create(SECRETS, `${this.name}-kubeconfig`, {
      metadata: { labels: { "cluster.x-k8s.io/cluster-name": this.name } },
      stringData: { value: formatYaml(kubeconfigFor("workload", this.plane.access)) },
    });
  }

  async cluster({ metadata = {}, spec = {}, infra = {} } = {}) {
    await this.create(this.family.clusters, this.name, infra);
    const infrastructureRef = { apiGroup: GROUP, kind: this.family.clusters.kind, name: this.name };
    return this.create(CLUSTERS, this.name, { metadata, spec: { infrastructureRef, ...spec } });
  }

  /** `data` is its cloud-config. Resolves to the name that its container is to have. */
  async machine(
    name: string,
    { controlPlane = false, data = { runcmd: ["join"] }, infra = {}, spec = {} } = {},
  ) {
    const value = toBase64(`## template: jinja\n#cloud-config\n${formatYaml(data)}`);
    if (!(await this.get(SECRETS, name))) await this.create(SECRETS, name, { data: { value } });
    await this.create(this.family.machines, name, infra);
    await this.create(MACHINES, name, {
      metadata: { labels: controlPlane ? { "cluster.x-k8s.io/control-plane": "" } : {} },
      spec: {
        clusterName: this.name,
        version: VERSION,
        bootstrap: { dataSecretName: name },
        infrastructureRef: { apiGroup: GROUP, kind: this.family.machines.kind, name },
        ...spec,
      },
    });
    return `${this.name}-${name}`;
  }

  /** Waits for a condition to match, and resolves to it. */
  condition(resource, name: string, type: string, expected: object) {
    return until(async () => {
      const condition = conditionOf(await this.get(resource, name), type);
      expect(condition).toMatchObject(expected);
      return condition;
    });
  }

  /** A Cluster or Machine once core has copied what we provide. It writes conditions first, and this field last. */
  provisioned(resource, name: string) {
    return until(async () => {
      const object = await this.get(resource, name);
      expect(object.status?.initialization?.infrastructureProvisioned).toBe(true);
      return object;
    });
  }

  async ready(...machines: string[]) {
    for (const name of machines)
      await this.condition(this.family.machines, name, "Ready", { status: "True" });
  }

  gone(resource, name: string) {
    return until(async () => expect(await this.get(resource, name)).toBeUndefined(), 60_000);
  }

  containers() {
    return this.plane.engine.list({ [LABEL.namespace]: this.namespace }, this.plane.ctx);
  }

  async events() {
    return (await this.list(EVENTS)).filter((event) => event.source?.component === "capd");
  }
}

/** A promise that the test resolves. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { opened, open };
}
