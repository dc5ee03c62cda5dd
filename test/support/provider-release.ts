import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { formatYaml } from "../../src/base/yaml.js";
import { scratch } from "./context.js";

export const CONTRACT = "cluster.x-k8s.io/v1beta2";
export const OLD_CONTRACT = "cluster.x-k8s.io/v1beta1";
export const COMPONENTS = "infrastructure-components.yaml";
/** Not the usual group, so that the release has to bring rights for core. */
const GROUP = "infrastructure.foo.test";
const NAMESPACE = "foo-system";
const RBAC = "rbac.authorization.k8s.io/v1";

/** A schema from a sketch: text is a type, a list holds its item, and a record its fields. */
export function schemaOf(sketch) {
  if (typeof sketch === "string") return { type: sketch };
  if (Array.isArray(sketch)) return { type: "array", items: schemaOf(sketch[0]) };
  const fields = Object.entries(sketch).map(([name, inner]) => [name, schemaOf(inner)]);
  return { type: "object", properties: Object.fromEntries(fields) };
}

export function component(apiVersion, kind, name, rest = {}, metadata = {}) {
  const labels = { "cluster.x-k8s.io/provider": "infrastructure-foo", ...metadata.labels };
  return { apiVersion, kind, metadata: { name, ...metadata, labels }, ...rest };
}

export function crd(kind, sketch, group = GROUP) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: schemaOf(sketch) };
  const versions = [{ name: "v1", served: true, storage: true, subresources: { status: {} }, schema }];
  const spec = { group, scope: "Namespaced", names: { kind, plural, listKind: `${kind}List` }, versions };
  const metadata = { labels: { [CONTRACT]: "v1" } };
  return component(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    `${plural}.${group}`,
    { spec },
    metadata,
  );
}

function definitions() {
  const status = {
    initialization: { provisioned: "boolean" },
    conditions: [{ type: "string", status: "string" }],
  };
  const template = { spec: { template: { metadata: {}, spec: {} } } };
  return {
    cluster: crd("FooCluster", {
      spec: { controlPlaneEndpoint: { host: "string", port: "integer" } },
      status: { ...status, failureDomains: [{ name: "string", controlPlane: "boolean" }] },
    }),
    machine: crd("FooMachine", {
      spec: { providerID: "string" },
      status: { ...status, addresses: [{ type: "string", address: "string" }] },
    }),
    pool: crd("FooMachinePool", {
      spec: { providerIDList: ["string"] },
      status: { ...status, ready: "boolean", replicas: "integer" },
    }),
    clusterTemplate: crd("FooClusterTemplate", template),
    machineTemplate: crd("FooMachineTemplate", template),
    poolTemplate: crd("FooMachinePoolTemplate", template),
  };
}

function controller() {
  const placed = { namespace: NAMESPACE };
  const role = (name, label) => {
    const verbs = ["get", "list", "watch", "create", "update", "patch", "delete"];
    const rules = [{ apiGroups: [GROUP], resources: ["*"], verbs }];
    return component(RBAC, "ClusterRole", name, { rules }, { labels: { [label]: "true" } });
  };
  const containers = [{ name: "manager", image: "registry.test/foo:v1.2.0", args: ["--leader-elect"] }];
  const spec = { template: { spec: { serviceAccountName: "foo", containers } } };
  const webhooks = [{ name: "foo.test", clientConfig: { service: { name: "foo", ...placed } } }];
  const injected = { annotations: { "cert-manager.io/inject-ca-from": `${NAMESPACE}/foo` } };
  return {
    namespace: component("v1", "Namespace", NAMESPACE),
    account: component("v1", "ServiceAccount", "foo", {}, placed),
    coreRole: role("foo-core", "cluster.x-k8s.io/aggregate-to-manager"),
    controlPlaneRole: role("foo-kubeadm", "kubeadm.controlplane.cluster.x-k8s.io/aggregate-to-manager"),
    binding: component(RBAC, "ClusterRoleBinding", "foo", {
      roleRef: { kind: "ClusterRole", name: "foo-core" },
      subjects: [{ kind: "ServiceAccount", name: "foo", ...placed }],
    }),
    deployment: component("apps/v1", "Deployment", "foo", { spec }, placed),
    service: component("v1", "Service", "foo", {}, placed),
    issuer: component("cert-manager.io/v1", "Issuer", "foo", {}, placed),
    certificate: component(
      "cert-manager.io/v1",
      "Certificate",
      "foo",
      { spec: { issuerRef: { name: "foo" } } },
      placed,
    ),
    webhook: component(
      "admissionregistration.k8s.io/v1",
      "ValidatingWebhookConfiguration",
      "foo",
      { webhooks },
      injected,
    ),
  };
}

/** A made-up provider's release that breaks no rule. Tests change its parts, or delete them. */
export class ProviderRelease {
  version = "v1.2.0";
  componentsName = COMPONENTS;
  objects = { ...controller(), ...definitions() };
  /** Follows the objects in the components file. */
  appendix = "";
  metadata = {
    apiVersion: "clusterctl.cluster.x-k8s.io/v1alpha3",
    kind: "Metadata",
    releaseSeries: [
      { major: 0, minor: 9, contract: "v1alpha4" },
      { major: 1, minor: 2, contract: "v1beta2" },
    ],
  };
  cluster = {
    apiVersion: "cluster.x-k8s.io/v1beta2",
    kind: "Cluster",
    metadata: { name: "${CLUSTER_NAME}", namespace: "${NAMESPACE}" },
    spec: { topology: { classRef: { name: "small" } } },
  };
  /** Each is a list of objects, or text. */
  files = {
    "metadata.yaml": [this.metadata],
    "cluster-template.yaml": [this.cluster],
    "clusterclass-small.yaml": [
      { apiVersion: "cluster.x-k8s.io/v1beta2", kind: "ClusterClass", metadata: { name: "small" } },
      { apiVersion: `${GROUP}/v1`, kind: "FooClusterTemplate", metadata: { name: "small" } },
    ],
  };

  get manager() {
    return this.objects.deployment.spec.template.spec.containers[0];
  }

  /** Gives a field of a CRD's first version another schema, or with none removes it. */
  field(key: string, path: string, sketch?) {
    const steps = path.split(".");
    const name = steps.pop();
    let schema = this.objects[key].spec.versions[0].schema.openAPIV3Schema;
    for (const step of steps) schema = step === "[]" ? schema.items : schema.properties[step];
    if (sketch) schema.properties[name] = schemaOf(sketch);
    else delete schema.properties[name];
  }

  texts() {
    const components = formatYaml(...Object.values(this.objects)) + this.appendix;
    return Object.entries({ [this.componentsName]: components, ...this.files }).map(([source, content]) => ({
      source,
      text: typeof content === "string" ? content : formatYaml(...content),
    }));
  }

  /** As a clusterctl repository that lasts until the test ends. Returns the version's directory. */
  write() {
    const directory = join(scratch(), "infrastructure-foo", this.version);
    mkdirSync(directory, { recursive: true });
    for (const { source, text } of this.texts()) writeFileSync(join(directory, source), text);
    return directory;
  }
}

export function releaseWith(change: (release: ProviderRelease) => unknown) {
  const release = new ProviderRelease();
  change(release);
  return release;
}
