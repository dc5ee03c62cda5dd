import { component, CONTRACT, crd, OLD_CONTRACT, type ProviderRelease } from "./provider-release.js";

type Breach = [rule: string, how: string, change: (release: ProviderRelease) => unknown, says: RegExp];

const configMap = (name, namespace) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace },
});

function addVersion({ objects }, name, rest = {}) {
  const { versions } = objects.machine.spec;
  versions.push({ ...structuredClone(versions[0]), name, storage: false, ...rest });
}

/** Each breaks one rule and no other. The pattern is for the message, a line end, and the fix. */
// prettier-ignore
export const BREACHES: Breach[] = [
  ["crd-valid", "an old CRD", (r) => (r.objects.machine.apiVersion = "apiextensions.k8s.io/v1beta1"), /as v1beta1\n.*k8s.io\/v1\./],
  ["crd-valid", "no plural", (r) => delete r.objects.machine.spec.names.plural, /\n.*spec.names.plural/],
  ["crd-valid", "no schema", (r) => delete r.objects.machine.spec.versions[0].schema, /\n.*openAPIV3Schema/],
  ["crd-valid", "two storage versions", (r) => addVersion(r, "v2", { storage: true }), /2 storage versions/],
  ["crd-name", "another plural", (r) => (r.objects.machine.spec.names.plural = "foos"), /is foos\nName it foomachines\.infra/],
  ["crd-name", "another name", (r) => (r.objects.machine.metadata.name = "foo"), /\nName it foomachines\.infra/],
  ["crd-name", "a kind outside the contract", (r) => (r.objects.more = crd("FooIdentity", {})), /fooidentities.*\n.*skip-crd-name/],
  ["crd-scope", "cluster scope", (r) => (r.objects.clusterTemplate.spec.scope = "Cluster"), /FooClusterTemplate.*\n.*Namespaced/],
  ["list-kind", "another list kind", (r) => (r.objects.pool.spec.names.listKind = "Foos"), /Foos\n.*FooMachinePoolList/],
  ["status-subresource", "none", (r) => delete r.objects.cluster.spec.versions[0].subresources, /\nAdd subresources/],
  ["conversion", "two shapes and no webhook", (r) => {
    r.field("machine", "status.ready", "boolean");
    addVersion(r, "v1alpha1");
    r.field("machine", "status.ready");
    r.objects.machine.metadata.labels[OLD_CONTRACT] = "v1alpha1";
  }, /v1 and v1alpha1 have different fields.*\n.*webhook/],

  ["infrastructure-kinds", "only templates", ({ objects }) => ["cluster", "machine", "pool"].map((key) => delete objects[key]), /no infrastructure cluster, machine or/],
  ["usual-kinds", "no cluster", (r) => delete r.objects.cluster, /no infrastructure cluster\n/],
  ["usual-kinds", "no machine", ({ objects }) => ["machine", "pool"].map((key) => delete objects[key]), /no infrastructure machine\n/],
  ["machine-template", "none", (r) => delete r.objects.machineTemplate, /\nAdd a CRD for FooMachineTemplate/],
  ["class-templates", "none for a cluster", (r) => delete r.objects.clusterTemplate, /\nAdd a CRD for FooClusterTemplate/],
  ["class-templates", "none for a pool", (r) => delete r.objects.poolTemplate, /\nAdd a CRD for FooMachinePoolTemplate/],

  ["contract-label", "none", (r) => delete r.objects.machineTemplate.metadata.labels[CONTRACT], /\nAdd the label .*v1beta2: v1\./],
  ["contract-label", "an empty one", (r) => (r.objects.machine.metadata.labels[CONTRACT] = ""), /FooMachine/],
  ["contract-version", "the newest is unknown, though not last", (r) => (r.objects.machine.metadata.labels[CONTRACT] = "v2_v1"), /version "v2"/],
  ["contract-version", "not served", (r) => (r.objects.machine.spec.versions[0].served = false), /\n.*It serves none/],
  ["contract-version", "commas", (r) => (r.objects.machine.metadata.labels[CONTRACT] = "v1beta1,v1"), /\n.*joined by "_"/],
  ["contract-stale", "an older version is gone", (r) => (r.objects.machine.metadata.labels[CONTRACT] = "v1_v2beta1"), /not served: "v2beta1"/],
  ["contract-stale", "under the old contract", (r) => (r.objects.machine.metadata.labels[OLD_CONTRACT] = "v0"), /v1beta1 names .*"v0"/],
  ["contract-deprecated", "only v1beta1", (r) => {
    for (const { metadata } of Object.values(r.objects).filter(({ spec }) => spec?.names)) {
      delete metadata.labels[CONTRACT];
      metadata.labels[OLD_CONTRACT] = "v1";
    }
    for (const key of ["cluster", "machine"]) r.field(key, "status.ready", "boolean");
    for (const key of ["cluster", "machine", "pool"]) r.field(key, "status.initialization");
    r.field("cluster", "status.failureDomains", {});
    r.metadata.releaseSeries[1].contract = "v1beta1";
  }, /FooCluster, .* and 2 more/],

  ["provisioned", "a cluster's", (r) => r.field("cluster", "status.initialization"), /\n.*status.initialization.provisioned, of type boolean\./],
  ["provisioned", "a machine's", (r) => r.field("machine", "status.initialization.provisioned"), /waits for it forever/],
  ["provisioned", "the old contract's", (r) => (r.objects.machine.metadata.labels[OLD_CONTRACT] = "v1"), /\n.*status.ready.*or take it out of the label .*v1beta1/],
  ["provider-id", "none", (r) => r.field("machine", "spec.providerID"), /\n.*spec.providerID, of type string/],
  ["pool-ready", "none", (r) => r.field("pool", "status.ready"), /\n.*status.ready, of type boolean/],
  ["pool-provisioned", "none", (r) => r.field("pool", "status.initialization"), /\n.*status.initialization.provisioned/],
  ["pool-provider-ids", "none", (r) => r.field("pool", "spec.providerIDList"), /\n.*spec.providerIDList, of type array/],
  ["pool-replicas", "none", (r) => r.field("pool", "status.replicas"), /\n.*status.replicas, of type integer/],
  ["template-spec", "none", (r) => r.field("machineTemplate", "spec.template.spec"), /\n.*spec.template.spec, of type object/],
  ["template-metadata", "none", (r) => r.field("poolTemplate", "spec.template.metadata"), /\n.*spec.template.metadata/],
  ["field-type", "a port as text", (r) => r.field("cluster", "spec.controlPlaneEndpoint.port", "string"), /type string.*\n.*port, of type integer/],
  ["field-type", "failure domains as a map", (r) => r.field("cluster", "status.failureDomains", {}), /\n.*failureDomains, of type array/],
  ["field-type", "an address with no type", (r) => r.field("machine", "status.addresses.[].type"), /has no status.addresses\[\].type/],
  ["field-type", "capacity as a list", (r) => r.field("machineTemplate", "status", { capacity: ["string"] }), /status.capacity the type array/],
  ["endpoint", "none", (r) => r.field("cluster", "spec.controlPlaneEndpoint"), /\n.*spec.controlPlaneEndpoint/],
  ["conditions", "none", (r) => r.field("machine", "status.conditions"), /\n.*status.conditions/],

  ["core-rbac", "no role", (r) => delete r.objects.coreRole.metadata.labels["cluster.x-k8s.io/aggregate-to-manager"], /fooclusters.*\n.*aggregate-to-manager/],
  ["core-rbac", "a verb is missing", (r) => r.objects.coreRole.rules[0].verbs.pop(), /may not delete fooclusters/],
  ["core-rbac", "only some objects", (r) => (r.objects.coreRole.rules[0].resourceNames = ["a"]), /may not get, list/],
  ["control-plane-rbac", "no role", (r) => delete r.objects.controlPlaneRole, /foomachines.*\n.*kubeadm.controlplane/],

  ["yaml", "in the components", (r) => (r.appendix = "---\na: [\n"), /^not valid YAML/],
  ["yaml", "in the metadata", (r) => (r.files["metadata.yaml"] = "a: b: c\n"), /^not valid YAML/],
  ["yaml", "in a template", (r) => (r.files["cluster-template.yaml"] = "a: 1\na: 2\n\tb: ["), /^not valid YAML/],
  ["repeated-key", "in the components", (r) => (r.appendix = "kind: CustomResourceDefinition\n"), /last value/],
  ["object", "no name", (r) => (r.objects.more = { apiVersion: "v1", kind: "Secret" }), /no text for metadata.name\n/],
  ["object", "plain text", (r) => (r.appendix = "---\nDone.\n"), /apiVersion, kind, metadata.name/],
  ["object", "a List", (r) => (r.objects.service = { apiVersion: "v1", kind: "List", items: [r.objects.service] }), /does not unpack/],
  ["label-text", "a boolean", (r) => (r.objects.service.metadata.labels.on = true), /on in its labels.*\n.*quotes/],
  ["duplicate-object", "twice", (r) => (r.objects.more = r.objects.account), /the one at line 8\n/],
  ["one-namespace", "two", (r) => (r.objects.more = component("v1", "Namespace", "more")), /second Namespace\n.*foo-system/],
  ["default-namespace", "none", (r) => delete r.objects.namespace, /--target-namespace/],
  ["target-namespace", "another", (r) => (r.objects.service.metadata.namespace = "kube-system"), /kube-system.*\nPut it in foo-system/],
  ["manager-container", "another name", (r) => (r.manager.name = "controller"), /container named manager/],
  ["manager-container", "no Deployment", (r) => delete r.objects.deployment, /no Deployment\n/],
  ["watch-namespace", "in one word", (r) => r.manager.args.push("--namespace=a"), /\nRemove --namespace/],
  ["watch-namespace", "in two", (r) => r.manager.args.push("--namespace", "a"), /\nRemove --namespace/],
  ...["controller:latest", "team/foo:v1", "docker.io/foo:v1", "registry.test/Foo:v1", ""].map(
    (image): Breach => ["image-name", `"${image}"`, (r) => (r.manager.image = image), /container manager.*\nGive the registry/],
  ),
  ["provider-label", "missing", (r) => (r.objects.service.metadata.labels = {}), /missing on Service\/foo\n.*infrastructure-foo/],
  ["ca-injection", "no namespace", (r) => (r.objects.webhook.metadata.annotations["cert-manager.io/inject-ca-from"] = "foo"), /\nWrite NAMESPACE\/CERTIFICATE/],
  ...["ServiceAccount", "Service", "Issuer", "Certificate"].map(
    (kind): Breach => ["reference", `no ${kind}`, (r) => (Object.values(r.objects).find((one) => one.kind === kind).metadata.name = "bar"), new RegExp(`needs ${kind}/foo,`)],
  ),
  ["reference", "no role", (r) => (r.objects.binding.roleRef.name = "bar"), /needs ClusterRole\/bar/],
  ["file-name", "another", (r) => (r.componentsName = "foo-components.yaml"), /\nRelease it as infrastructure-components.yaml/],
  ...["${A$B}", "${A-b}", "${}", "${A:=b", "${A/b}", "${a.b}"].map(
    (text): Breach => ["variable-syntax", text, (r) => (r.appendix = `# ${text}\n`), /cannot parse this variable/],
  ),
  ["variable-default", "an empty one", (r) => r.manager.args.push("--a=${A:=}"), /\nWrite \$\{A:=""\}/],

  ["metadata-file", "none", (r) => delete r.files["metadata.yaml"], /\nAdd a metadata.yaml/],
  ["metadata-file", "another apiVersion", (r) => (r.metadata.apiVersion = "clusterctl.cluster.x-k8s.io/v1"), /\n.*v1alpha3/],
  ["metadata-file", "another kind", (r) => (r.metadata.kind = "Meta"), /\nSet kind to Metadata/],
  ["metadata-file", "no series", (r) => (r.metadata.releaseSeries = []), /no release series/],
  ["metadata-file", "a number as text", (r) => (r.metadata.releaseSeries[0].minor = "9"), /not a whole number/],
  ["metadata-kind", "none", (r) => delete r.metadata.kind, /\nSet kind to Metadata/],
  ["metadata-series", "an unlisted version", (r) => (r.version = "v1.3.0-rc.1"), /\nAdd \{ major: 1, minor: 3, contract: v1beta2 \}/],
  ["metadata-contract", "a dropped one", (r) => (r.version = "v0.9.0"), /"v1alpha4", which clusterctl does not install/],
  ["metadata-contract", "not the CRDs'", (r) => (r.metadata.releaseSeries[1].contract = "v1beta1"), /not claimed by FooCluster/],

  ["cluster-templates", "none", (r) => delete r.files["cluster-template.yaml"], /\nAdd cluster-template.yaml/],
  ["template-namespace", "a Namespace", (r) => r.files["cluster-template.yaml"].push(r.objects.namespace), /\nRemove the Namespace/],
  ["template-namespace", "two", (r) => r.files["cluster-template.yaml"].push(configMap("a", "x"), configMap("b", "y")), /in y and ConfigMap\/a in x/],
  ["template-version", "not served", (r) => (r.files["clusterclass-small.yaml"][1].apiVersion += "alpha1"), /as v1alpha1\n.*: v1\./],
  ["class-file", "none", (r) => delete r.files["clusterclass-small.yaml"], /\nAdd clusterclass-small.yaml/],
  ["class-file", "another class", (r) => (r.files["clusterclass-small.yaml"][0].metadata.name = "big"), /ClusterClass small, which is not in it/],
  ["class-namespace", "one is set", (r) => r.files["clusterclass-small.yaml"].push(configMap("a", "x")), /ConfigMap\/a/],
  ["class-variables", "one is used", (r) => r.files["clusterclass-small.yaml"].push(configMap("${SIZE}")), /depends on SIZE/],
];
