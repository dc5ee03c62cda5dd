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

test.each([
  [{ resources: { cpu: "two" } }, 'spec.resources["cpu"]: "two" is not a quantity such as 2 or 500m'],
  [{ resources: { memory: "2GB" } }, 'spec.resources["memory"]: "2GB" is not a quantity such as 2Gi'],
  [{ resources: { memory: 2 } }, 'spec.resources["memory"]: 2 is too little'],
  [{ resources: { cpu: "-1" }, simulated: true }, 'spec.resources["cpu"]: "-1" is too little'],
  [{ resources: { gpu: 1 } }, 'spec.resources["gpu"]: is no resource that can be set'],
  [
    { resources: { "kubernetes.io/x": 1 } },
    'spec.resources["kubernetes.io/x"]: is no resource that can be set',
  ],
  [
    { resources: { "nvidia.com/gpu": "0.5" } },
    'spec.resources["nvidia.com/gpu"]: "0.5" is not a whole number',
  ],
  [
    { simulated: true, ports: [{ containerPort: 80 }] },
    "spec.ports: a simulated machine has nothing to publish",
  ],
  [{ simulatedTaint: false }, "spec.simulatedTaint: means nothing without simulated"],
  [{ faults: { lateGPU: { delay: "1s" } } }, "spec.faults.lateGPU: has nothing to delay"],
  [
    { faults: { slowDeletion: { delay: "30" } } },
    'spec.faults.slowDeletion.delay: "30" is not a duration such as 90s or 5m',
  ],
])("%j is refused", (spec, fault) => {
  expect(faults("DockerMachine", spec)).toEqual([fault]);
});

test.each([
  [{ simulated: true }, { simulated: true, simulatedTaint: false }],
  [{}, { faults: { neverJoins: {} } }],
  [{ faults: { neverJoins: {} } }, { faults: { neverJoins: { percent: 0 } } }],
  [{}, { faults: { outOfCapacity: { above: 0 } } }],
])("from %j to %j is a change to a template", (before, after) => {
  expect(faults("DockerMachineTemplate", template(after), template(before))).toEqual([
    "spec.template.spec: is immutable",
  ]);
});

test("a live fault is one that exists, and only a spot machine is interrupted", () => {
  const annotated = (name, value, spec = {}) =>
    faults("DockerMachine", spec, undefined, {
      object: { metadata: { annotations: { [`capd.cluster.x-k8s.io/${name}`]: value } }, spec },
    }).map((fault) => fault.split(": ")[1]);
  const spot = { interruptible: true };
  expect([annotated("fault", "cut"), annotated("interrupt-at", "2030-01-31T12:00:00Z", spot)]).toEqual([
    [],
    [],
  ]);
  expect(annotated("fault", "melt")).toEqual(['"melt" is no fault']);
  expect(annotated("interrupt-at", "30", spot)).toEqual(['"30" is not a time such as 2030-01-31T12:00:00Z']);
  expect(annotated("interrupt-at", "2030-01-31T12:00:00Z")).toEqual(["needs a spot machine"]);
});
