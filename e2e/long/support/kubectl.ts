import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { LABEL } from "../../../src/base/labels.js";
import { formatYaml } from "../../../src/base/yaml.js";
import { available, LAB } from "../../../test/support/prerequisites.js";
import { Api } from "../../support/api.js";
import { ctx, runtime } from "../../support/engine.js";
import { run, type User } from "../../support/user.js";

export function hasExtra(name: string) {
  return available(existsSync(join(LAB, "done", name)), `the lab's ${name} (npm run lab -- extras)`);
}

/** For what takes minutes, and costs a process to look at. */
export function inTime<T>(check: () => Promise<T>) {
  return vi.waitFor(check, { timeout: 360_000, interval: 3000 });
}

export function containersOf(cluster: string) {
  return runtime.list({ [LABEL.cluster]: cluster }, ctx);
}

export async function removeContainers(...clusters: string[]) {
  for (const cluster of clusters)
    for (const { name } of await containersOf(cluster)) await runtime.remove(name, ctx);
}

/** A user's kubectl, on the management cluster that is their current context. */
export class Kubectl {
  readonly #user: User;

  constructor(user: User) {
    this.#user = user;
  }

  async run(...args: string[]) {
    return (await run(["kubectl", ...args], { env: this.#user.env })).stdout;
  }

  async list(...args: string[]) {
    return JSON.parse(await this.run("get", ...args, "-o", "json")).items;
  }

  apply(...objects: object[]) {
    return this.run("apply", "-f", this.#user.write("objects.yaml", formatYaml(...objects)));
  }

  machines(cluster: string) {
    return this.list("machines", "-l", `cluster.x-k8s.io/cluster-name=${cluster}`);
  }

  /** Sets replicas, by their paths under the Cluster's topology. */
  scale(cluster: string, replicas: Record<string, number>) {
    const patch = Object.entries(replicas).map(([path, value]) => ({
      op: "add",
      path: `/spec/topology/${path}/replicas`,
      value,
    }));
    return this.run("patch", "cluster", cluster, "--type=json", "-p", JSON.stringify(patch));
  }
}

/** Resolves, with a client, once Cluster API and the cluster itself both count that many Ready machines. */
export function awaitReady(
  kubectl: Kubectl,
  cluster: string,
  controlPlanes: number,
  workers: number,
  reach = async (kubeconfig: string) => kubeconfig,
) {
  const unmet =
    (type: string) =>
    ({ metadata, status }) => {
      const condition = status?.conditions?.find((each) => each.type === type);
      return condition?.status === "True" ? [] : [`${metadata.name}: ${condition?.message}`];
    };
  return inTime(async () => {
    const machines = await kubectl.machines(cluster);
    const clusters = await kubectl.list("clusters", `--field-selector=metadata.name=${cluster}`);
    expect([...machines.flatMap(unmet("Ready")), ...clusters.flatMap(unmet("Available"))]).toEqual([]);
    expect(machines).toHaveLength(controlPlanes + workers);
    const secret = await kubectl.run("get", "secret", `${cluster}-kubeconfig`, "-o=jsonpath={.data.value}");
    const api = new Api(await reach(Buffer.from(secret, "base64").toString()));
    expect(await api.size()).toEqual({ controlPlanes, workers, notReady: 0 });
    return api;
  });
}

/** Deletes a Cluster, and expects its containers and objects to go. */
export async function deleteCluster(kubectl: Kubectl, cluster: string) {
  await kubectl.run("delete", "cluster", cluster, "--timeout=5m");
  expect(await containersOf(cluster)).toEqual([]);
  const selector = `cluster.x-k8s.io/cluster-name=${cluster}`;
  await inTime(async () =>
    expect(await kubectl.run("get", "cluster-api,secrets", "-l", selector, "-o=name")).toBe(""),
  );
}
