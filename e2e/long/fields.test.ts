import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { GROUP } from "../../src/api/kinds.js";
import { formatYaml, parseYaml } from "../../src/base/yaml.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { hostPortOf } from "../../src/network/launch.js";
import { runTask } from "../../src/runtime/run.js";
import { until } from "../../test/support/context.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { upstreamExample } from "../../test/support/upstream.js";
import { ctx, engineContents, hasEngine, runtime } from "../support/engine.js";
import { deployWeb, loadTools } from "../support/pods.js";
import { User } from "../support/user.js";
import { containersOf, Kubectl } from "./support/kubectl.js";

const [NAME, NETWORK, LB] = ["my-cluster", "capd-long-own", "my-cluster-lb"];

const SERVERS = `{{- range $name, $server := .BackendServers }}
  server {{ $name }} {{ JoinHostPort $server.Address $.BackendControlPlanePort }} weight {{ $server.Weight }}
  {{- end }}`;

const TEMPLATE = `global
  maxconn 1000
defaults
  mode tcp
  timeout connect 5s
  timeout client 1m
  timeout server 1m
listen api
  bind :{{ .FrontendControlPlanePort }}
  ${SERVERS}
listen supervisor
  bind :9345
  ${SERVERS}
`;

describe.skipIf(!hasEngine || !hasLabPrograms())(
  "a cluster with a network, a template and ports of its own",
  () => {
    let user: User, kubectl: Kubectl, nodes;
    const setTemplate = (value: string) =>
      kubectl.run("patch", "configmap", "haproxy", "-p", JSON.stringify({ data: { value } }));
    const inNode = (...argv: string[]) =>
      runTask(runtime, nodes.controlPlanes[0], { purpose: "test", argv }, ctx);
    const throughListener = async () =>
      inNode("curl", "-sSk", `https://${(await runtime.find(LB, ctx)).addresses.ipv4}:9345/livez`);
    const condition = async () =>
      (await kubectl.list("dockerclusters"))[0].status.conditions.find(
        ({ type }) => type === "LoadBalancerAvailable",
      );

    beforeAll(async () => {
      user = new User();
      const objects = parseYaml(upstreamExample("simple-cluster.yaml", DEFAULT_VERSION), "example").map(
        ({ value }) => value,
      );
      const loadBalancer = { customHAProxyConfigTemplateRef: { name: "haproxy" } };
      objects.find(({ kind }) => kind === "DockerCluster").spec = { network: NETWORK, loadBalancer };
      objects.findLast(({ kind }) => kind === "DockerMachineTemplate").spec.template.spec = {
        ports: [{ containerPort: 30080, hostPort: 18081 }],
      };
      objects.push({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "haproxy" },
        data: { value: TEMPLATE },
      });
      await user.capd("up", "-f", user.write("cluster.yaml", formatYaml(...objects)), "--wait", "4m");
      const plane = await user.planeKubeconfig();
      kubectl = new Kubectl({ env: { ...user.env, KUBECONFIG: plane } });
      nodes = await (await user.api(NAME)).nodes();
    });
    afterAll(() => user.leave());

    test("its containers are on that network alone", async () => {
      expect((await containersOf(NAME)).map(({ networks }) => networks)).toEqual([
        [NETWORK],
        [NETWORK],
        [NETWORK],
      ]);
    });

    test("L3: the template's listener works, and goes on working under a template that HAProxy refuses", async () => {
      expect(await throughListener()).toBe("ok");
      await setTemplate(`${TEMPLATE}  no-such-keyword\n`);
      await until(async () => expect((await condition()).message).toContain("no-such-keyword"));
      await runtime.stop(LB, ctx);
      await until(async () => expect(await throughListener()).toBe("ok"));
      await setTemplate(TEMPLATE);
      await until(async () => expect((await condition()).status).toBe("True"));
    });

    test("a NodePort answers on the machine's port, and on one that is added to the load balancer", async () => {
      const api = await user.api(NAME);
      await loadTools(nodes.workers);
      const [pod] = await deployWeb(api, 1);
      const spec = {
        type: "NodePort",
        selector: { app: "web" },
        ports: [{ port: 80, targetPort: 8080, nodePort: 30080 }],
      };
      await api.text("POST", "/api/v1/namespaces/default/services", { metadata: { name: "outside" }, spec });
      const apiPort = hostPortOf(await runtime.find(LB, ctx), 6443);
      const patch = { spec: { loadBalancer: { ports: [{ port: 80, targetPort: 30080, hostPort: 18080 }] } } };
      await kubectl.run("patch", "dockercluster", NAME, "--type=merge", "-p", JSON.stringify(patch));
      for (const port of [18080, 18081]) {
        const ask = async () =>
          (await fetch(`http://127.0.0.1:${port}`, { signal: AbortSignal.timeout(2000) })).json();
        await until(async () => expect((await ask()).pod).toBe(pod.metadata.name), 60_000);
      }
      expect(hostPortOf(await runtime.find(LB, ctx), 6443)).toBe(apiPort);
      expect(await api.size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });
    });

    test("L4: with no load balancer, a worker joins a control plane that is hosted elsewhere", async () => {
      const [host] = await kubectl.list("clusters");
      const [config] = await kubectl.list("kubeadmconfigs", "-l", "!cluster.x-k8s.io/control-plane");
      // The token with which the first worker joined is good for some minutes yet.
      const [worker] = await kubectl.list(
        "secrets",
        `--field-selector=metadata.name=${config.status.dataSecretName}`,
      );
      const object = (apiVersion, kind, rest) => ({
        apiVersion,
        kind,
        metadata: { name: "hosted" },
        ...rest,
      });
      const reference = (kind) => ({ apiGroup: GROUP, kind, name: "hosted" });
      const { controlPlaneEndpoint } = host.spec;
      const machine = {
        clusterName: "hosted",
        version: DEFAULT_VERSION,
        bootstrap: { dataSecretName: "hosted" },
        infrastructureRef: reference("DockerMachine"),
      };
      const objects = [
        object("v1", "Secret", { data: worker.data }),
        object(`${GROUP}/v1beta2`, "DockerCluster", {
          spec: { network: NETWORK, loadBalancer: { disabled: true } },
        }),
        object(`${GROUP}/v1beta2`, "DockerMachine"),
        object(host.apiVersion, "Cluster", {
          spec: { controlPlaneEndpoint, infrastructureRef: reference("DockerCluster") },
        }),
        object(host.apiVersion, "Machine", { spec: machine }),
      ];
      await kubectl.run("apply", "-f", user.write("hosted.yaml", formatYaml(...objects)));
      const api = await user.api(NAME);
      await until(() => api.get("/api/v1/nodes/hosted"), 90_000);
      expect((await containersOf("hosted")).map(({ name }) => name)).toEqual(["hosted"]);
      await user.capd("down", "hosted");
      expect(await containersOf("hosted")).toEqual([]);
    });

    test("`down --all` removes that network too", async () => {
      expect(await engineContents()).toContain(`network ${NETWORK}`);
      await user.capd("down", "--all");
      expect(await engineContents()).not.toContain(`network ${NETWORK}`);
    });
  },
);
