import { expect, test } from "vitest";
import { ADMISSIONS } from "./admission.js";

const faults = (kind, spec, oldSpec, review = {}) =>
  ADMISSIONS.find(({ resource }) => resource.kind === kind)
    .validate({
      object: { metadata: {}, spec },
      old: oldSpec && { metadata: {}, spec: oldSpec },
      dryRun: false,
      topology: true,
      ...review,
    })
    .map((fault) => fault.split(": ").slice(0, 2).join(": "));
const template = (spec, metadata) => ({ template: { spec, metadata } });

test("a machine's image is immutable, and the rest may change", () => {
  expect(faults("DockerMachine", { customImage: "b" }, { customImage: "a" })).toEqual([
    "spec.customImage: is immutable",
  ]);
  expect(faults("DockerMachine", { providerID: "p", customImage: "", preLoadImages: ["x"] }, {})).toEqual([]);
});

test("empty values and defaults are no change to a template", () => {
  const mount = { hostPath: "/a", containerPath: "/b" };
  expect(
    faults(
      "DockerMachineTemplate",
      template({ extraMounts: [{ ...mount, readOnly: false }], preLoadImages: [] }),
      template({ extraMounts: [mount] }),
    ),
  ).toEqual([]);
  expect(
    faults(
      "DockerClusterTemplate",
      template({ controlPlaneEndpoint: { port: 6443 }, loadBalancer: {} }),
      template({}),
    ),
  ).toEqual([]);
  expect(
    faults("DockerClusterTemplate", template({ controlPlaneEndpoint: { port: 1 } }), template({})),
  ).toEqual(["spec.template.spec: is immutable"]);
});

test("a cluster template needs the feature gate to be created, and not to be updated", () => {
  expect(faults("DockerClusterTemplate", template({}), undefined, { topology: false })).toEqual([
    "spec: needs the feature gate ClusterTopology",
  ]);
  expect(faults("DockerClusterTemplate", template({}), template({}), { topology: false })).toEqual([]);
});

test("a template's labels and annotations may change, and must be well formed", () => {
  const changed = (metadata) => faults("DockerMachineTemplate", template({}, metadata), template({}));
  expect(
    changed({ labels: { "example.com/a_b": "" }, annotations: { "Example.com/x": "any text" } }),
  ).toEqual([]);
  expect(changed({ labels: { "a/b/c": "x y" }, annotations: { "-": "" } })).toEqual([
    'spec.template.metadata.labels: "a/b/c" is not valid',
    'spec.template.metadata.labels: "x y" is not valid',
    'spec.template.metadata.annotations: "-" is not valid',
  ]);
});

test.each([
  ["DockerCluster", { network: "host" }, 'spec.network: "host" cannot hold nodes'],
  [
    "DevCluster",
    { backend: { docker: { network: "a b" } } },
    'spec.backend.docker.network: "a b" cannot hold nodes',
  ],
  [
    "DockerCluster",
    { loadBalancer: { ports: [{ port: 6443 }] } },
    "spec.loadBalancer.ports: 6443 is the API's own port",
  ],
  [
    "DockerCluster",
    { loadBalancer: { disabled: true, ports: [{ port: 80 }] } },
    "spec.loadBalancer.disabled: leaves no place for ports or a template",
  ],
  [
    "DockerCluster",
    { registryMirrors: [{ registry: "../x", endpoints: ["http://m"] }] },
    "spec.registryMirrors[0].registry: is not a host",
  ],
  [
    "DockerCluster",
    { registryMirrors: [{ registry: "*", endpoints: ["https://me:secret@m"] }] },
    "spec.registryMirrors[0].endpoints: must be http or https URLs, with no credentials or query",
  ],
  [
    "DockerMachine",
    { ports: [{ hostIP: "localhost" }] },
    'spec.ports[0].hostIP: "localhost" is not an address',
  ],
  [
    "DockerMachine",
    { ports: [{ hostPort: 80 }, { hostPort: 80, protocol: "UDP" }, { hostPort: 80 }] },
    "spec.ports[2].hostPort: 80 is given twice",
  ],
  [
    "DockerMachinePool",
    { template: { ports: [{ hostPort: 80 }] } },
    "spec.template.ports: members cannot share a hostPort",
  ],
])("a %s with %j is refused", (kind, spec, fault) => {
  expect(faults(kind, spec)).toEqual([fault]);
});

test("an in-memory object that upstream's provider left can still be written to, and so deleted", () => {
  const spec = { backend: { inMemory: {} } };
  expect(faults("DevMachine", spec, spec)).toEqual([]);
  expect(faults("DevMachine", spec, { backend: { docker: {} } })).toEqual([
    "spec.backend.inMemory: is not supported",
  ]);
});

test("a pool and its template may change", () => {
  const [a, b] = ["a", "b"].map((customImage) => ({ backend: { docker: { customImage } } }));
  expect([
    faults("DevMachinePool", a, b),
    faults("DevMachinePoolTemplate", template(a), template(b)),
  ]).toEqual([[], []]);
});
