import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";
import { expect } from "vitest";
import { CLUSTERS, MACHINES } from "../../src/api/core.js";
import { DOCKER_MACHINES, GROUP } from "../../src/api/kinds.js";
import { CORE } from "../../src/api/names.js";
import { SECRETS } from "../../src/kube/builtins.js";
import { KubeClient } from "../../src/kube/client.js";
import { accessFromSecret } from "../../src/kube/cluster-access.js";
import { connectionTo } from "../../src/kube/kubeconfig.js";
import { toBase64 } from "../../src/base/text.js";
import { until } from "../../test/support/context.js";
import { VERSION } from "../../test/support/fake-images.js";
import { HostCluster } from "../../test/support/host-cluster.js";
import { freePort } from "../../test/support/http.js";
import { description, runFleet } from "../../test/support/simulated.js";
import { ctx, runtime } from "./engine.js";
import type { User } from "./user.js";

const POD_RANGE = "10.128.0.0/12";

const manifests = (name: string, backend: string) => `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: { name: ${name} }
spec:
  clusterNetwork: { pods: { cidrBlocks: [${POD_RANGE}] } }
  infrastructureRef: { apiGroup: ${GROUP}, kind: DockerCluster, name: ${name} }
---
apiVersion: ${GROUP}/v1beta2
kind: DockerCluster
metadata: { name: ${name} }
spec: { loadBalancer: { services: true, customHAProxyConfigTemplateRef: { name: ${name} } } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: ${name} }
data:
  value: |
    defaults
      timeout connect 5s
      timeout client 1h
      timeout server 1h
    listen api
      bind :6443
      server host ${backend}
`;

/**
 * A cluster of the user's real plane, behind its real load balancer, whose control plane is processes of the lab.
 * Simulated workers can join it, and none of it is a privileged container.
 */
export class HostedCluster {
  readonly name: string;
  /** The plane's API. */
  management: KubeClient;
  servers: HostCluster;
  #kubelet;

  constructor(name: string) {
    this.name = name;
  }

  /** It takes over a minute, most of it Cluster API's two waits of 30 s for a kubeconfig and a connection. */
  async start(user: User) {
    const { name } = this;
    await user.capd("up", "--plane-only");
    const kubeconfig = (await user.capd("kubeconfig", "--management")).stdout;
    const secret = { metadata: { name: "plane" }, data: { value: toBase64(kubeconfig) } };
    this.management = new KubeClient(connectionTo(accessFromSecret(secret)));

    const port = await freePort();
    const file = user.write(`${name}.yaml`, manifests(name, `${await hostAddress()}:${port}`));
    await user.capd("up", "-f", file, "--wait", "0");
    const address = await until(async () => {
      const { spec } = await this.management.get(CLUSTERS, { name, namespace: "default" }, ctx);
      expect(spec.controlPlaneEndpoint?.host).toBeDefined();
      return spec.controlPlaneEndpoint.host;
    });
    this.servers = new HostCluster({ podRanges: [POD_RANGE], front: { address, port } });
    await this.servers.start();

    // From it, Cluster API makes the kubeconfig and each worker's bootstrap data.
    const { cert, key } = this.servers.authority;
    const metadata = { name: `${name}-ca`, namespace: "default", labels: { [CORE.clusterName]: name } };
    await this.management.create(SECRETS, { metadata, stringData: { "tls.crt": cert, "tls.key": key } }, ctx);
    await this.#addControlPlaneMachine();
    await until(async () => expect((await user.json("status", name)).state).toBe("Ready"), 240_000, 1000);
  }

  /** Cluster API joins no worker before there is one. It is paused, so it never gets a container. */
  async #addControlPlaneMachine() {
    const name = `${this.name}-control-plane`;
    const taints = [{ key: "node-role.kubernetes.io/control-plane", effect: "NoSchedule" }];
    const node = description(name, { taints });
    this.#kubelet = runFleet(this.servers);
    this.#kubelet.fleet.set(node);

    const metadata = { name, namespace: "default" };
    const infra = await this.management.create(
      DOCKER_MACHINES,
      {
        metadata: { ...metadata, annotations: { [CORE.paused]: "" } },
        spec: { providerID: node.providerID },
      },
      ctx,
    );
    const ready = {
      type: "Ready",
      status: "True",
      reason: "Ready",
      message: "",
      lastTransitionTime: new Date(),
    };
    const status = { initialization: { provisioned: true }, conditions: [ready] };
    await this.management.patchStatus(DOCKER_MACHINES, infra, status, ctx);
    const spec = {
      clusterName: this.name,
      version: VERSION,
      bootstrap: { dataSecretName: "none" },
      infrastructureRef: { apiGroup: GROUP, kind: DOCKER_MACHINES.kind, name },
    };
    const labels = { [CORE.controlPlane]: "" };
    await this.management.create(MACHINES, { metadata: { ...metadata, labels }, spec }, ctx);
  }

  async stop() {
    await this.#kubelet?.stop();
    await this.servers?.stop();
    this.management?.[Symbol.dispose]();
  }
}

/** Where the plane's containers reach this host. */
export async function hostAddress() {
  const { subnets } = (await runtime.listNetworks({}, ctx)).find(({ name }) => name === "capd");
  const range = ipaddr.parseCIDR(subnets.find(({ cidr }) => cidr.includes(".")).cidr);
  return Object.values(networkInterfaces())
    .flat()
    .find(({ family, address }) => family === "IPv4" && ipaddr.parse(address).match(range)).address;
}
