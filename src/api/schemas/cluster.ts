import { z } from "zod";
import { conditions, deprecated, hostSide, initialization, keyedBy, port, strings, text } from "./common.js";

export const failureDomain = z.object({
  controlPlane: z.boolean().describe("Whether control-plane machines may be placed in it.").optional(),
  attributes: strings.optional(),
});

const failureDomains = z
  .array(z.object({ name: text(256), ...failureDomain.shape }))
  .min(1)
  .max(100)
  .meta({
    ...keyedBy("name"),
    description: "Names to spread machines over, sorted by name. Each is its Nodes' zone.",
  });

const listener = z.object({
  port: port.describe("Where the load balancer listens."),
  targetPort: port.describe("On the nodes. Default: the same.").optional(),
  protocol: z
    .enum(["TCP", "UDP"])
    .describe("Default: TCP. UDP is published on the engine's host alone.")
    .optional(),
  nodes: z
    .enum(["All", "ControlPlane", "Workers"])
    .describe("Which nodes serve it. Default: All.")
    .optional(),
  ...hostSide,
});

const loadBalancer = z
  .object({
    imageRepository: z.string().describe("The image is REPOSITORY/haproxy:TAG. Default: kindest.").optional(),
    imageTag: z.string().describe("Default: v20230606-42a2262b.").optional(),
    customHAProxyConfigTemplateRef: z
      .object({ name: z.string().default("").optional() })
      .meta({
        "x-kubernetes-map-type": "atomic",
        description: "A ConfigMap whose key `value` is a Go template for HAProxy's whole configuration.",
      })
      .optional(),
    hostPort: port
      .describe("Of the API on the engine's host. Default: a free one, which then stays.")
      .optional(),
    hostIP: z
      .enum(["127.0.0.1", "0.0.0.0"])
      .describe("Where that port is bound. Default: the manager's choice.")
      .optional(),
    disabled: z
      .boolean()
      .describe("Make none: the endpoint comes from elsewhere. It cannot change.")
      .optional(),
    ports: z
      .array(listener)
      .max(100)
      .meta({
        ...keyedBy("port"),
        description: "Further listeners, each published on the engine's host.",
      })
      .optional(),
    services: z
      .boolean()
      .describe("Give each Service of type LoadBalancer a container of its own, and so an address.")
      .optional(),
  })
  .describe("The HAProxy container in front of the control plane.");

const ingress = z
  .object({
    enabled: z.boolean().describe("Serve the cluster's Ingresses.").optional(),
    hostPort: port.describe("For HTTP on the engine's host. Default: a free one.").optional(),
    tlsHostPort: port.describe("The same for HTTPS.").optional(),
    hostIP: hostSide.hostIP,
    gatewayAPI: z
      .boolean()
      .describe("Serve Gateways and HTTPRoutes too. The cluster has to have their CRDs.")
      .optional(),
  })
  .describe("HTTP routing into the cluster, by HAProxy.");

const mirror = z.object({
  registry: text(256).describe("HOST or HOST:PORT as image names have it, or * for all."),
  endpoints: z
    .array(text(2048))
    .min(1)
    .max(10)
    .describe("http or https URLs, tried in order before the registry."),
  insecure: z.boolean().describe("Do not check the endpoints' certificates.").optional(),
});

/** What a DockerCluster has in `spec`, and a DevCluster in `spec.backend.docker`. */
export const settings = z.object({
  failureDomains: failureDomains.optional(),
  loadBalancer: loadBalancer.optional(),
  ingress: ingress.optional(),
  network: text(128)
    .describe("The engine network, made if missing. Default: the manager's. It cannot change.")
    .optional(),
  registryMirrors: z
    .array(mirror)
    .max(100)
    .meta({ ...keyedBy("registry"), description: "For containerd in nodes that are made from now on." })
    .optional(),
  imagePullSecrets: z
    .array(z.object({ name: text(253) }))
    .max(100)
    .describe("Secrets of type kubernetes.io/dockerconfigjson, for the engine's pulls and the nodes'.")
    .optional(),
  caCertificates: z
    .array(text(65_536))
    .max(500)
    .describe("Roots in PEM, trusted in nodes that are made from now on.")
    .optional(),
  containerdPatches: z
    .array(text(65_536))
    .max(100)
    .describe("TOML, merged in turn into containerd's configuration in nodes that are made from now on.")
    .optional(),
  containerdJSONPatches: z
    .array(text(65_536))
    .max(100)
    .describe("JSON Patches (RFC 6902) of that configuration, applied after containerdPatches.")
    .optional(),
  sharedStorage: z
    .boolean()
    .describe("All nodes share one volume of the engine for the default StorageClass. It cannot change.")
    .optional(),
  preLoadImages: z
    .array(text(1024))
    .max(1000)
    .meta({
      "x-kubernetes-list-type": "set",
      description: "Images for every node that is made from now on. One that cannot be had is left out.",
    })
    .optional(),
  kubeletConfiguration: text(65_536)
    .describe("Fields of a KubeletConfiguration, in YAML, for `kubeadm init`. All nodes get them.")
    .optional(),
  kubeProxyConfiguration: text(65_536)
    .describe("Fields of a KubeProxyConfiguration, in YAML, for `kubeadm init`.")
    .optional(),
});

export const shared = z.object({
  controlPlaneEndpoint: z
    .object({
      host: text(512).describe("Filled once with the load balancer's address, if empty.").optional(),
      port: port.describe("6443 by default.").optional(),
    })
    .meta({ minProperties: 1, description: "Where the cluster's API is reached from its own network." })
    .optional(),
});

export const inMemory = z.object({});

const published = z.array(
  z.object({
    port,
    protocol: z.enum(["UDP"]).describe("Absent for TCP.").optional(),
    hostIP: text(45),
    hostPort: port,
  }),
);

const service = z.object({
  name: text(253),
  namespace: text(63),
  address: text(45).describe("On the engine's network.").optional(),
  ports: published.describe("Where its ports are on the engine's host.").optional(),
  problem: z.string().describe("What of it is not served, and why.").optional(),
});

export const status = z.object({
  ports: published.describe("Where loadBalancer.ports are on the engine's host.").optional(),
  services: z.array(service).describe("The cluster's Services of type LoadBalancer.").optional(),
  gateways: z.array(service).describe("Its Gateways. kube-system/capd serves its Ingresses too.").optional(),
  conditions: conditions.optional(),
  initialization: initialization("True once the load balancer has an address.").optional(),
  failureDomains: failureDomains.optional(),
  deprecated: deprecated.optional(),
});
