import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CLUSTERS, MACHINE_POOLS, MACHINES } from "../../src/api/core.js";
import { GROUP, REMEDIATIONS } from "../../src/api/kinds.js";
import { toBase64 } from "../../src/base/text.js";
import { NODES, SECRETS } from "../../src/kube/builtins.js";
import { CONFIG_PATH } from "../../src/loadbalancer/container.js";
import { until } from "../../test/support/context.js";
import { FakeEngine, VERSION } from "../../test/support/fake-images.js";
import { HostPlane } from "../../test/support/host-plane.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { FAULTS, interceptWrites, Saboteur } from "../../test/support/saboteur.js";
import { Stage } from "../../test/support/stage.js";

const NEXT = "v1.37.1";
const SEEDS = (process.env.CAPD_CRASH_SEEDS ?? "1,2").split(",").map(Number);
const PHASE_MS = 240_000;

/** Cluster API's part in a rollout of the control plane is played by the test, since its own needs a real etcd member. */
async function clusterLife(plane: HostPlane, plan: string | number) {
  const { ctx } = plane;
  const stage = await Stage.open(plane);
  const { family, name } = stage;
  const engine = new FakeEngine();
  engine.images.set(`kindest/node:${NEXT}`, engine.node);
  let joined = 0;
  engine.onStep = async (node, script) => {
    if (script !== "kubeadm") return;
    const spec = { providerID: `docker:////${node}`, podCIDRs: [`10.244.${joined++}.0/24`] };
    await plane.client.create(
      NODES,
      { metadata: { name: node }, spec, status: { conditions: [{ type: "Ready", status: "True" }] } },
      ctx,
    );
  };
  const saboteur = new Saboteur(plane, engine, stage.namespace, plan);
  const points = [];

  /** Every Machine is ready in a container of its own, and the load balancer serves the one control plane. */
  const converged = async (controlPlane: string, workers: number, version: string) => {
    await until(
      async () => {
        const [machines, infra] = [await stage.list(MACHINES), await stage.list(family.machines)];
        const ready = infra.filter(({ status }) =>
          status?.conditions?.some((c) => c.type === "Ready" && c.status === "True"),
        );
        expect(ready.length, JSON.stringify(infra.map(({ status }) => status?.conditions))).toBe(workers + 1);
        expect(machines).toHaveLength(workers + 1);
        expect(
          Object.fromEntries(
            [...engine.containers].map(([key, { running, spec }]) => [key, running && spec.image]),
          ),
        ).toEqual({
          [`${name}-lb`]: expect.stringContaining("haproxy"),
          ...Object.fromEntries(
            infra.map(({ metadata }) => [`${name}-${metadata.name}`, `kindest/node:${version}`]),
          ),
        });
        const config = engine.loaded.get(`${name}-lb`).at(-1);
        expect(config.match(/^ {2}server \S+|weight \d+/gm)).toEqual([
          `  server ${name}-${controlPlane}`,
          "weight 100",
        ]);
        expect(String(engine.containers.get(`${name}-lb`).files.get(CONFIG_PATH))).toBe(config);
      },
      PHASE_MS,
      500,
    );
    points.push(...saboteur.nextPhase());
  };
  const data = { runcmd: ["before", "kubeadm", "after"] };

  try {
    await stage.kubeconfig();
    await stage.cluster({
      metadata: { annotations: { "capd.cluster.x-k8s.io/pod-network": "builtin" } },
      spec: { clusterNetwork: { pods: { cidrBlocks: ["10.244.0.0/16"] } } },
    });
    await stage.machine("old", { controlPlane: true, data });
    await stage.create(SECRETS, "data", { data: { value: toBase64(JSON.stringify(data)) } });
    await stage.create(family.pools, "pool");
    const infrastructureRef = { apiGroup: GROUP, kind: family.pools.kind, name: "pool" };
    const template = {
      spec: { clusterName: name, version: VERSION, bootstrap: { dataSecretName: "data" }, infrastructureRef },
    };
    await stage.create(MACHINE_POOLS, "pool", { spec: { clusterName: name, replicas: 1, template } });
    await converged("old", 1, VERSION);

    for (const replicas of [2, 1]) {
      await stage.patch(MACHINE_POOLS, "pool", { spec: { replicas } });
      await converged("old", replicas, VERSION);
    }

    await stage.create(REMEDIATIONS, "old", { spec: { timeoutSeconds: 3600 } });
    await until(
      async () => expect((await stage.get(REMEDIATIONS, "old")).status?.reboots).toBe(1),
      PHASE_MS,
      500,
    );
    expect((await engine.find(`${name}-old`, ctx)).startedAt).toBe("boot-2");
    await stage.delete(REMEDIATIONS, "old");
    await converged("old", 1, VERSION);

    await stage.machine("new", { controlPlane: true, data, spec: { version: NEXT } });
    await stage.patch(MACHINE_POOLS, "pool", { spec: { template: { spec: { version: NEXT } } } });
    await until(() => expect(engine.steps.get(`${name}-new`)).toContain("after"), PHASE_MS);
    await stage.delete(MACHINES, "old");
    await converged("new", 1, NEXT);

    await stage.delete(CLUSTERS, name);
    await until(async () => expect(await stage.get(CLUSTERS, name)).toBeUndefined(), PHASE_MS, 500);
    points.push(...saboteur.nextPhase());
  } finally {
    saboteur.kill();
    for (const node of engine.steps.keys()) await plane.client.delete(NODES, { name: node }, ctx);
  }
  const kinds = [MACHINES, family.clusters, family.machines, family.pools, REMEDIATIONS];
  const objects = (await Promise.all(kinds.map((kind) => stage.list(kind)))).flat();
  // The network is shared by all clusters, and stays.
  const networks = (await engine.listNetworks({}, ctx)).map((network) => network.name);
  return {
    points,
    steps: [...engine.steps.values()],
    left: [...objects, ...engine.containers.keys(), ...engine.volumes.keys(), ...networks],
  };
}

describe.skipIf(!hasLabPrograms())("crashes, on a real API server with the fake engine", () => {
  const plane = new HostPlane();
  let restore;
  beforeAll(async () => {
    await plane.start();
    // The plane's own manager serves the webhooks, and no more.
    await plane.restartManager(["--namespace=none"]);
    restore = interceptWrites();
  });
  afterAll(async () => {
    restore?.();
    await plane.stop();
  });

  test(
    "B1, B2: a cluster is made, scaled, rebooted, upgraded and deleted, whichever call fails or kills the manager",
    { timeout: 900_000 },
    async () => {
      const plans = [...FAULTS, ...SEEDS];
      const runs = await Promise.allSettled(plans.map((plan) => clusterLife(plane, plan)));
      for (const [index, run] of runs.entries()) {
        const plan = plans[index];
        if (run.status === "rejected") throw new Error(`under "${plan}"`, { cause: run.reason });
        const { points, steps, left } = run.value;
        // Two control planes and three members of the pool.
        expect({ plan, steps, left }).toEqual({
          plan,
          steps: Array(5).fill(["files", "before", "kubeadm", "after"]),
          left: ["capd"],
        });
        const methods = new Set(points.map((point) => point.split(" ")[0]));
        const all = [
          "create",
          "start",
          "stop",
          "remove",
          "exec",
          "putFiles",
          "createNetwork",
          "POST",
          "PATCH",
          "DELETE",
        ];
        expect([...methods]).toEqual(expect.arrayContaining(FAULTS.includes(plan) ? all : ["PATCH"]));
      }
      console.info(
        runs.map(({ value }, index) => `${plans[index]}: ${value.points.length} faults`).join(", "),
      );
    },
  );
});
