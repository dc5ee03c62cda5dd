import { readFileSync, statSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { CLUSTERS, MACHINE_DEPLOYMENTS, MACHINE_POOLS, MACHINES } from "../../../src/api/core.js";
import { resource } from "../../../src/base/objects.js";
import { NODES } from "../../../src/kube/builtins.js";
import { KubeClient, objectPath } from "../../../src/kube/client.js";
import { accessFrom, connectionTo } from "../../../src/kube/kubeconfig.js";
import { until } from "../../support/context.js";
import { helpers, SIMULATED, type Setting } from "./setting.js";

const CORE = "/apis/cluster.x-k8s.io/v1beta2";
const INFRA = "/apis/infrastructure.cluster.x-k8s.io/v1beta2";
const HERE = "namespaces/default";
const MERGE = "application/merge-patch+json";
const bound = (which) => `cluster.x-k8s.io/cluster-api-autoscaler-node-group-${which}-size`;

/** These make the calls that the cluster autoscaler makes, with the kubeconfigs that it would be given. */
export function credentialCases(setting: Setting) {
  const { plane, workload, capd } = setting;
  const { ctx } = plane;
  const { get, nodesOf, viewOf, add } = helpers(setting);

  async function autoscaler(flags: string) {
    onTestFinished(() => capd.run("autoscale --off"));
    const { kubeconfigs } = await capd.json(`autoscale --print ${flags}`);
    const open = (path) => {
      expect(statSync(path).mode & 0o777).toBe(0o600);
      const client = new KubeClient(connectionTo(accessFrom(parse(readFileSync(path, "utf8")), path)));
      onTestFinished(() => client[Symbol.dispose]());
      return (method, target, body?) =>
        client.transport.json(
          { method, path: target, body, ...(method === "PATCH" && { contentType: MERGE }) },
          ctx,
        );
    };
    return { management: open(kubeconfigs.management), cluster: open(kubeconfigs.workload) };
  }

  test.each([
    ["deployment", "", MACHINE_DEPLOYMENTS],
    ["pool", " --pool", MACHINE_POOLS],
  ])("they grow a %s from zero, drain a Node and remove exactly its machine", async (name, flag, kind) => {
    await add(name, `--replicas 0 --simulated --cpu 2 --memory 4Gi${flag}`);
    const { management, cluster } = await autoscaler(`--group ${name} --max 3`);

    expect((await management("GET", "/apis/cluster.x-k8s.io")).preferredVersion.version).toBe("v1beta2");
    const { items } = await until(() => management("GET", `${CORE}/${HERE}/${kind.plural}`));
    const [group, ...others] = items.filter(({ metadata }) => metadata.annotations?.[bound("max")]);
    expect([group.metadata.annotations, others]).toMatchObject([
      { [bound("min")]: "0", [bound("max")]: "3" },
      [],
    ]);
    const reference = group.spec.template.spec.infrastructureRef;
    await until(async () =>
      expect(
        (await management("GET", `${INFRA}/${HERE}/${reference.kind.toLowerCase()}s/${reference.name}`))
          .status,
      ).toMatchObject({
        capacity: { cpu: "2", memory: "4Gi" },
        nodeInfo: { operatingSystem: "linux" },
      }),
    );

    const scale = `${objectPath(kind, group.metadata)}/scale`;
    expect((await management("GET", scale)).spec.replicas ?? 0).toBe(0);
    await management("PATCH", scale, { spec: { replicas: 3 } });
    await until(async () => expect(await viewOf(name)).toMatchObject({ desired: 3, ready: 3 }), 45_000, 250);

    // Neither the oldest nor the newest, which would be the first to go anyway.
    const nodes = (await nodesOf(name)).toSorted((a, b) => a.metadata.name.localeCompare(b.metadata.name));
    const {
      metadata: { name: doomed },
      spec: { providerID },
    } = nodes[1];
    const pod = [
      "run",
      name,
      "--image=none",
      `--overrides=${JSON.stringify({ spec: { nodeName: doomed, tolerations: [{ key: SIMULATED, operator: "Exists" }] } })}`,
    ];
    await workload.kubectl(...pod);
    await until(async () => {
      const node = await cluster("GET", `/api/v1/nodes/${doomed}`);
      node.spec.taints.push({ key: "ToBeDeletedByClusterAutoscaler", effect: "NoSchedule" });
      await cluster("PUT", `/api/v1/nodes/${doomed}`, node);
    });
    await cluster("POST", `/api/v1/${HERE}/pods/${name}/eviction`, {
      apiVersion: "policy/v1",
      kind: "Eviction",
      metadata: { name },
    });
    await until(async () => expect((await cluster("GET", "/api/v1/pods")).items).toEqual([]));

    await until(async () => {
      const machines = (await management("GET", `${CORE}/${HERE}/machines`)).items;
      const machine = machines.find(({ spec }) => spec.providerID === providerID);
      const owner = machine.metadata.ownerReferences[0];
      const isMember =
        kind === MACHINE_POOLS
          ? (await management("GET", objectPath(kind, group.metadata))).spec.providerIDList.includes(
              providerID,
            )
          : (await management("GET", `${CORE}/${HERE}/machinesets/${owner.name}`)).metadata.ownerReferences[0]
              .uid === group.metadata.uid;
      expect(isMember).toBe(true);
      machine.metadata.annotations = {
        ...machine.metadata.annotations,
        "cluster.x-k8s.io/delete-machine": "now",
      };
      await management("PUT", objectPath(MACHINES, machine.metadata), machine);
    });
    await management("PATCH", scale, { spec: { replicas: 2 } });
    const left = async () => (await nodesOf(name)).map(({ metadata }) => metadata.name).toSorted();
    await until(
      async () => expect(await left()).toEqual([nodes[0].metadata.name, nodes[2].metadata.name]),
      45_000,
    );
  });

  test("they read and write what the autoscaler does, are forbidden all else, and end with --off", async () => {
    await add("mine", "--replicas 0 --simulated");
    const { management, cluster } = await autoscaler("--group mine --max 1");
    const system = "namespaces/kube-system";
    const status = { metadata: { name: "cluster-autoscaler-status" } };
    const read = [
      ...[
        "nodes",
        "pods",
        "namespaces",
        "services",
        "replicationcontrollers",
        "persistentvolumes",
        "persistentvolumeclaims",
      ].map((plural) => `/api/v1/${plural}`),
      ...["daemonsets", "replicasets", "statefulsets"].map((plural) => `/apis/apps/v1/${plural}`),
      ...["storageclasses", "csinodes", "csidrivers", "csistoragecapacities", "volumeattachments"].map(
        (plural) => `/apis/storage.k8s.io/v1/${plural}`,
      ),
      "/apis/batch/v1/jobs",
      "/apis/policy/v1/poddisruptionbudgets",
    ];
    for (const path of read) expect((await until(() => cluster("GET", path))).kind).toMatch(/List$/);
    await cluster("POST", `/api/v1/${system}/configmaps`, status);
    await cluster("PUT", `/api/v1/${system}/configmaps/cluster-autoscaler-status`, {
      ...status,
      data: { status: "up" },
    });
    await cluster("DELETE", `/api/v1/${system}/configmaps/cluster-autoscaler-status`);
    await cluster("POST", `/apis/coordination.k8s.io/v1/${system}/leases`, {
      metadata: { name: "cluster-autoscaler" },
    });
    await cluster("POST", `/api/v1/${HERE}/events`, {
      metadata: { name: "e" },
      involvedObject: { namespace: "default" },
    });
    await until(() => management("GET", `${CORE}/${HERE}/machinedeployments/capd-mine/scale`));

    const [machine] = (await plane.client.list(MACHINES, {}, ctx)).items;
    const [node] = (await workload.client.list(NODES, {}, ctx)).items;
    const replicas = { spec: { replicas: 1 } };
    const forbidden = [
      [management, "GET", `/api/v1/${HERE}/secrets/capd-kubeconfig`],
      [management, "GET", `${CORE}/${HERE}/clusters`],
      [management, "GET", `${CORE}/machines`],
      [management, "GET", `${CORE}/namespaces/capd-system/machines`],
      [management, "PATCH", `${CORE}/${HERE}/machinedeployments/capd-worker/scale`, replicas],
      [management, "PATCH", `${CORE}/${HERE}/machinedeployments/capd-mine`, replicas],
      [management, "DELETE", objectPath(MACHINES, machine.metadata)],
      [management, "PATCH", `${INFRA}/${HERE}/dockermachinetemplates/capd-v1`, {}],
      [cluster, "GET", `/api/v1/${system}/secrets`],
      [cluster, "GET", `/api/v1/${HERE}/configmaps`],
      [
        cluster,
        "PUT",
        `/api/v1/${system}/configmaps/kubeadm-config`,
        { metadata: { name: "kubeadm-config" } },
      ],
      [cluster, "POST", `/api/v1/${HERE}/pods`, {}],
      [cluster, "DELETE", objectPath(NODES, node.metadata)],
    ];
    for (const [call, ...request] of forbidden)
      await expect(call(...request), JSON.stringify(request)).rejects.toMatchObject({
        code: "Forbidden",
      });

    await capd.run("autoscale --off");
    await until(() =>
      expect(management("GET", `${CORE}/${HERE}/machines`)).rejects.toMatchObject({ code: "Forbidden" }),
    );
    await until(() => expect(cluster("GET", "/api/v1/nodes")).rejects.toMatchObject({ code: "Forbidden" }));
    const roles = resource("rbac.authorization.k8s.io/v1", "Role");
    expect((await plane.client.list(roles, { namespace: "default" }, ctx)).items).toEqual([]);
  });

  test("a topology's group keeps the size that the autoscaler gives it, and has it after --off", async () => {
    const { management } = await autoscaler("--group worker --max 2");
    const entry = async () => (await get(CLUSTERS, "capd")).spec.topology.workers.machineDeployments[0];
    expect(await entry()).toEqual({
      class: "worker",
      name: "worker",
      metadata: { annotations: { [bound("min")]: "0", [bound("max")]: "2" } },
    });
    await until(() =>
      management("PATCH", `${CORE}/${HERE}/machinedeployments/capd-worker/scale`, { spec: { replicas: 1 } }),
    );
    await until(async () => expect((await viewOf("worker")).machines).toHaveLength(1), 30_000, 250);
    expect(await capd.refused("scale --workers 3")).toContain("autoscaled between 0 and 2");

    await capd.run("autoscale --off");
    expect(await entry()).toEqual({ class: "worker", name: "worker", replicas: 1 });
    await capd.run("scale --group worker --replicas 0 --wait 45s");
    expect(await viewOf("worker")).toEqual({
      name: "worker",
      kind: "MachineDeployment",
      desired: 0,
      ready: 0,
      machines: [],
    });
  });
}
