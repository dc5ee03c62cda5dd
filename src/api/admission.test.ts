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
