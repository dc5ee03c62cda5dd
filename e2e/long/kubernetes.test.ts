import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { formatYaml } from "../../src/base/yaml.js";
import { connectCluster } from "../../src/testing/index.js";
import { until } from "../../test/support/context.js";
import { Api } from "../support/api.js";
import { hasEngine } from "../support/engine.js";
import { PodHost, NAMESPACE } from "../support/pod-host.js";
import { deployWeb, fetchFrom, loadTools } from "../support/pods.js";
import { User } from "../support/user.js";
import { pageAt, website } from "../support/website.js";
import { KindUser } from "./support/kind.js";
import { awaitReady, hasExtra, inTime, Kubectl } from "./support/kubectl.js";

const ENFORCE = "pod-security.kubernetes.io/enforce";
const ZONE = "topology.kubernetes.io/zone";

describe.skipIf(!hasEngine)("nodes as Pods", () => {
  let host: PodHost, near: string, far: string;
  beforeAll(async () => {
    host = new PodHost();
    await host.start(2, (await host.owner.json("images", "list")).images);
    [near, far] = (await host.api.nodes()).workers;
  });
  afterAll(() => host.owner.leave());

  const podsOf = (role: string, namespace = NAMESPACE) =>
    host.api.list(`/api/v1/namespaces/${namespace}/pods?labelSelector=${LABEL.role}%3D${role}`);
  const hostsOf = async (role: string, namespace?: string) =>
    (await podsOf(role, namespace)).map(({ spec }) => spec.nodeName);

  // One story, in order.
  describe("by `capd up`", () => {
    let user: User, api: Api;
    beforeAll(async () => {
      user = new User();
      copyFileSync(host.owner.kubeconfig, user.kubeconfig);
      await host.kubectl("label", "node", near, `${ZONE}=east`);
      // It is to be lost later, and a plane does not outlive the host node of its volume.
      await host.kubectl("cordon", far);
    });
    afterAll(() => user.leave());
    const fails = async (...args: string[]) => {
      const { code, stderr } = await user.start(...args).done;
      expect(code, stderr).toBe(1);
      return stderr;
    };

    test("a missing namespace, a missing right and a range of the host's are refused, and nothing is made", async () => {
      expect(await fails("up", "--socket", "kubernetes:?namespace=absent")).toMatch(
        /"absent" not found\nCreate it with `kubectl create namespace absent`/,
      );
      const config = JSON.parse(await host.kubectl("config", "view", "--raw", "-o=json"));
      config.users[0].user = { token: await host.kubectl("create", "token", "default") };
      const limited = user.write("limited", JSON.stringify(config));
      expect(await fails("up", "--socket", `kubernetes:?kubeconfig=${limited}`)).toMatch(
        /cannot \w+ resource .*\nGrant that in the namespace machines/,
      );
      const ranges = user.write("ranges.yaml", "podRanges: [10.244.0.0/16]");
      expect(await fails("up", "--runtime", "kubernetes", "--config", ranges)).toMatch(
        /10.244.0.0\/16 overlaps the host cluster's/,
      );
      expect(await host.contents()).toEqual([]);
    });

    test("a namespace that forbids privileged Pods gives a condition with the remedy", async () => {
      await host.kubectl("label", "namespace", NAMESPACE, `${ENFORCE}=baseline`);
      expect(await fails("up", "--runtime", "kubernetes")).toMatch(
        /ContainerProvisioned[^]*violates PodSecurity[^]*enforce=privileged/,
      );
      await host.kubectl("label", "--overwrite", "namespace", NAMESPACE, `${ENFORCE}=privileged`);
    });

    test("the cluster is Ready, with its nodes on two hosts and its control plane in the host's zone", async () => {
      await user.capd("up");
      await host.kubectl("uncordon", far);
      await user.capd("scale", "--workers", "1");
      api = new Api(readFileSync(user.kubeconfig, "utf8"));
      expect(await api.size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });
      expect([await hostsOf("control-plane"), await hostsOf("worker")]).toEqual([[near], [far]]);
      const [{ metadata, spec }] = await podsOf("control-plane");
      const node = await api.get(`/api/v1/nodes/${metadata.name}`);
      expect([spec.nodeSelector[ZONE], node.metadata.labels[ZONE]]).toEqual(["east", "east"]);
    });

    test("a Pod reaches one on the other host by its address, and a Service by its name", async () => {
      const [first, second] = Object.values(await api.nodes()).flat();
      await loadTools([first, second], await host.runtime());
      const [web] = await deployWeb(api, 1);
      expect(web.spec.nodeName).toBe(second);
      const { answer, addresses } = await fetchFrom(api, first, `http://${web.status.podIP}:8080`);
      expect(answer).toEqual({ pod: web.metadata.name, from: addresses[0] });
      for (const node of [first, second])
        expect((await fetchFrom(api, node, "http://web")).answer.pod).toBe(web.metadata.name);
    });

    test("the library reaches a Service and a node, `logs` collects, and it all comes back after a stop", async () => {
      await using cluster = await connectCluster("capd", { home: user.env.CAPD_HOME });
      await cluster.apply(website("shop"));
      const { url } = await cluster.service("shop");
      expect(await pageAt(url)).toBe("shop");
      const [worker] = cluster.nodes.workers;
      expect((await worker.exec(["cat", "/proc/1/comm"])).stdout).toBe("systemd\n");
      await user.capd("logs", "collected");
      const journal = join(user.directory, "collected/clusters/default/capd", worker.name, "journal.log");
      expect(readFileSync(journal, "utf8")).toMatch(/ kubelet\[\d+\]: /);
      const cgroup = "/sys/fs/cgroup/pids/of-the-boot-before";
      await worker.exec(["mkdir", "-p", cgroup]);
      await user.capd("stop");
      await user.capd("start");
      expect(await pageAt(url)).toBe("shop");
      expect((await worker.exec(["sh", "-c", `[ -e ${cgroup} ] || echo gone`])).stdout).toBe("gone\n");
    });

    test("a size becomes requests and limits, and what finds no room or quota is out of capacity", async () => {
      const group = (line: string) => `scale --group sized ${line}`.split(" ");
      await host.kubectl("create", "quota", "few", "--hard=pods=1");
      expect(await fails(...group("--cpu 1 --memory 1Gi"))).toMatch(
        /OutOfCapacity[^]*Raise the ResourceQuota/,
      );
      await host.kubectl("delete", "quota", "few");
      await inTime(async () => expect((await api.size()).workers).toBe(2));
      const sizes = (await podsOf("worker")).map(({ spec }) => spec.containers[0].resources);
      const amounts = { cpu: "1250m", memory: String(1536 * 2 ** 20) };
      expect(sizes).toContainEqual({ requests: amounts, limits: amounts });
      const [{ status }] = await api.list("/api/v1/nodes?labelSelector=capd.cluster.x-k8s.io/group%3Dsized");
      expect(status.allocatable).toMatchObject({ cpu: "1", memory: "1Gi" });
      await user.capd(...group("--remove"));

      const { cpu } = (await host.api.get(`/api/v1/nodes/${near}`)).status.capacity;
      expect(await fails(...group(`--cpu ${cpu}`))).toMatch(/OutOfCapacity[^]*Insufficient cpu[^]*Add nodes/);
      await user.capd(...group("--remove"));
      expect(await api.size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });
    });

    test("a load balancer whose Pod is deleted comes back at its address", async () => {
      const [{ metadata }] = await podsOf("external-load-balancer");
      await host.kubectl("delete", "pod", metadata.name);
      await until(async () => expect((await api.size()).workers).toBe(1), 90_000, 1000);
      await user.capd("wait");
    });

    test("with a host node stopped, its machine says so, and a health check replaces it on the other", async () => {
      const [lost] = (await api.nodes()).workers;
      await host.owner.capd("fault", "stop", far, "host");
      await inTime(async () =>
        expect((await user.capd("status")).stdout).toMatch(`its host node ${far} does not answer`),
      );
      await using cluster = await connectCluster("capd", { home: user.env.CAPD_HOME });
      const matchExpressions = [{ key: "cluster.x-k8s.io/deployment-name", operator: "Exists" }];
      const unhealthyNodeConditions = [{ type: "Ready", status: "Unknown", timeoutSeconds: 5 }];
      await cluster.management.apply(
        {
          apiVersion: "cluster.x-k8s.io/v1beta2",
          kind: "MachineHealthCheck",
          metadata: { name: "workers" },
          spec: { clusterName: "capd", selector: { matchExpressions }, checks: { unhealthyNodeConditions } },
        },
        { wait: false },
      );
      await inTime(async () => {
        expect(await api.nodes()).toMatchObject({ workers: [expect.not.stringMatching(lost)], notReady: [] });
        expect(await hostsOf("worker")).toEqual([near]);
      });
    });

    test("`down` leaves only the plane, and `down --all` no Pod, Service, volume or account", async () => {
      await user.capd("down");
      const others = async () =>
        (await host.contents()).filter((name) =>
          /^(pod|service|persistentvolumeclaim)\/(?!capd-plane-)/.test(name),
        );
      await until(async () => expect(await others()).toEqual([]), 60_000, 1000);
      await user.capd("down", "--all");
      await until(async () => expect(await host.contents()).toEqual([]), 60_000, 1000);
    });
  });

  test.runIf(hasExtra("cert-manager"))(
    "installed by clusterctl with no socket, the manager makes a cluster of the usual template",
    async () => {
      const user = new KindUser();
      const kubectl = new Kubectl(user);
      copyFileSync(host.owner.kubeconfig, user.kubeconfig);
      await kubectl.run("config", "set-context", "--current", "--namespace", "default");
      await host.owner.capd("fault", "heal", far, "host");
      await host.owner.capd(
        "load",
        "host",
        ...KindUser.certManagerImages().flatMap((image) => ["--image", image]),
      );
      user.configureWith((await user.json("repository", "repository", "--machines", "pods")).components);
      await user.run(["clusterctl", "init", "--infrastructure", "docker", "--wait-providers"], {
        CAPD_POD_NETWORK: "builtin",
      });
      const [{ spec }] = await kubectl.list("deployments", "-n", "capd-system");
      expect(formatYaml(spec)).not.toContain("hostPath");

      await kubectl.apply(...(await user.generate("inner", "development")));
      await awaitReady(kubectl, "inner", 1, 1, async (kubeconfig) => {
        const { spec: service } = await host.api.get("/api/v1/namespaces/capd-system/services/inner-lb");
        const { status } = await host.api.get(`/api/v1/nodes/${near}`);
        const server = `https://${status.addresses[0].address}:${service.ports[0].nodePort}`;
        return kubeconfig.replace(/^( +)server: .*/m, `$1server: ${server}\n$1tls-server-name: kubernetes`);
      });
      const hosts = [
        ...(await hostsOf("control-plane", "capd-system")),
        ...(await hostsOf("worker", "capd-system")),
      ];
      expect(new Set(hosts).size).toBe(2);
      await kubectl.run("delete", "cluster", "inner", "--timeout=5m");
      const left = ["get", "pods,services", "-n", "capd-system", "-l", "capd.cluster.x-k8s.io/container-id"];
      expect(await kubectl.run(...left, "-o=name")).toBe("");
      await User.prototype.leave.call(user);
    },
  );
});
