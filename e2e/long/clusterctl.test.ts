import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { hasEngine } from "../support/engine.js";
import { KindUser, prepareUpstreamsNodes } from "./support/kind.js";
import {
  awaitReady,
  containersOf,
  deleteCluster,
  hasExtra,
  Kubectl,
  removeContainers,
} from "./support/kubectl.js";

const INIT = ["clusterctl", "init", "--infrastructure", "docker", "--wait-providers"];
const ofKind = (objects, wanted: string) => objects.find(({ kind }) => kind === wanted);

function migrationSteps() {
  const page = readFileSync(packagePath("docs/cluster-api.md"), "utf8");
  return /^### Switch a running[^]*?```sh\n([^]*?)```/m.exec(page)[1];
}

describe.runIf(hasEngine && hasExtra("cert-manager") && hasExtra("upstream-provider"))(
  "clusterctl and kind",
  () => {
    let user: KindUser;
    let kubectl: Kubectl;
    beforeAll(async () => {
      user = new KindUser();
      kubectl = new Kubectl(user);
      await user.arrive();
    });
    afterAll(async () => {
      await user.removeKind();
      await removeContainers("long-md", "long-mp", "long-taken");
      await user.leave();
    });

    const providerImage = async () =>
      (await kubectl.list("deployments", "-n", "capd-system"))[0].spec.template.spec.containers[0].image;

    test("the release of `capd repository` installs, and both of its flavors reach Ready", async () => {
      user.configure("repository");
      await user.run(INIT, { CAPD_POD_NETWORK: "builtin" });
      expect(await providerImage()).toBe("docker.io/library/node:24-bookworm-slim");
      await kubectl.apply(...(await user.generate("long-md", "development")));

      // The values are kubeadm's own, since the lab's nodes hold no other images.
      const pooled = await user.generate("long-mp", "development-mp");
      const values = {
        imageRepository: "registry.k8s.io",
        etcdImageTag: "3.7.0-0",
        coreDNSImageTag: "v1.14.6",
      };
      ofKind(pooled, "Cluster").spec.topology.variables = Object.entries(values).map(([name, value]) => ({
        name,
        value,
      }));
      await kubectl.apply(...pooled);

      const hostPod = {
        metadata: { name: "host" },
        spec: { hostPID: true, containers: [{ name: "a", image: "a" }] },
      };
      const admit = (api) => api.text("POST", "/api/v1/namespaces/default/pods?dryRun=All", hostPod);
      await expect(admit(await awaitReady(kubectl, "long-md", 1, 1))).rejects.toThrow(
        /violates PodSecurity .*baseline/,
      );
      await admit(await awaitReady(kubectl, "long-mp", 1, 1));
      const [controlPlane] = await kubectl.list(
        "kubeadmcontrolplanes",
        "-l",
        "cluster.x-k8s.io/cluster-name=long-mp",
      );
      expect(controlPlane.spec.kubeadmConfigSpec.clusterConfiguration).toMatchObject({
        imageRepository: values.imageRepository,
        etcd: { local: { imageTag: values.etcdImageTag } },
        dns: { imageTag: values.coreDNSImageTag },
      });

      await Promise.all([deleteCluster(kubectl, "long-md"), deleteCluster(kubectl, "long-mp")]);
      await kubectl.run("delete", "clusterclass,kubeadmcontrolplanetemplate,kubeadmconfigtemplate", "--all");
      await user.run([
        "clusterctl",
        "delete",
        "--infrastructure",
        "docker",
        "--include-crd",
        "--include-namespace",
      ]);
      await kubectl.run("wait", "--for=delete", "namespace/capd-system", "--timeout=2m");
    });

    test("a cluster of upstream's provider is taken over by the migration page's steps, then scales and deletes", async () => {
      const name = "long-taken";
      user.configure("upstream");
      await user.run(INIT);
      expect(await providerImage()).toContain("k8s-staging-cluster-api/capd-manager");
      const objects = await user.generate(name, "development");
      ofKind(objects, "Cluster").spec.topology.workers.machinePools = [
        { class: "default-worker", name: "mp-0", replicas: 1 },
      ];
      prepareUpstreamsNodes(objects);
      await kubectl.apply(...objects);
      await awaitReady(kubectl, name, 1, 2);

      const identities = async () =>
        [
          ...(await kubectl.machines(name)).map(
            ({ metadata, spec }) => `${spec.infrastructureRef.kind} ${metadata.uid}`,
          ),
          ...(await containersOf(name)).map(({ id, startedAt }) => `container ${id} ${startedAt}`),
        ].toSorted((a, b) => a.localeCompare(b));
      const before = await identities();
      expect(before.map((line) => line.split(" ")[0])).toEqual([
        ...Array(4).fill("container"),
        ...Array(3).fill("DevMachine"),
      ]);

      user.configure("ours");
      await user.run(["bash", "-euo", "pipefail", "-c", migrationSteps()]);
      expect(await providerImage()).toBe("localhost/capd:long");
      await kubectl.run(
        "wait",
        "--for=condition=Paused=false",
        "devclusters,devmachines",
        "--all",
        "--timeout=2m",
      );
      await awaitReady(kubectl, name, 1, 2);
      expect(await identities()).toEqual(before);

      // A rollout that the switch had set off would be over by the time that these have joined.
      await kubectl.scale(name, { "workers/machineDeployments/0": 2, "workers/machinePools/0": 2 });
      await awaitReady(kubectl, name, 1, 4);
      const grown = await identities();
      expect(grown).toEqual(expect.arrayContaining(before));
      expect(grown).toHaveLength(before.length + 4);

      // Our machines join upstream's load balancer, and upstream's workers go.
      await kubectl.scale(name, {
        controlPlane: 3,
        "workers/machineDeployments/0": 0,
        "workers/machinePools/0": 0,
      });
      await awaitReady(kubectl, name, 3, 0);
      expect(await containersOf(name)).toHaveLength(4);
      await deleteCluster(kubectl, name);
    });
  },
);
