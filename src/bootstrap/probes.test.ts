import { basename } from "node:path";
import { expect, test } from "vitest";
import { formatYaml, parseYaml } from "../base/yaml.js";
import { compilePlan } from "./compile.js";
import { redactorFor } from "./redact.js";

const OURS = "/etc/kubernetes/capd-patches";
const STATIC = ["etcd.json", "kube-apiserver.json", "kube-controller-manager.json", "kube-scheduler.json"];
const init = { kind: "InitConfiguration" };
const join = { kind: "JoinConfiguration" };

function compiled(fields) {
  const content = formatYaml({ apiVersion: "kubeadm.k8s.io/v1beta4", ...fields });
  const value = Buffer.from(formatYaml({ write_files: [{ path: "/run/kubeadm/kubeadm.yaml", content }] }));
  const plan = compilePlan({ value }, { hostname: "n", providerID: "docker:////n", rootless: false });
  const [config, ...rest] = plan.files;
  return {
    plan,
    directory: parseYaml(config.content.toString(), "f")[0].value.patches?.directory,
    patches: Object.fromEntries(rest.map((file) => [basename(file.path), JSON.parse(file.content)])),
  };
}

test.each([
  ["the first control plane", init, OURS, [...STATIC, "corednsdeployment+json.json"]],
  ["one that joins", { ...join, controlPlane: {} }, OURS, STATIC],
  ["a worker", join, undefined, []],
  ["one with patches of its own", { ...init, patches: { directory: "/mine" } }, "/mine", []],
  ["one before Kubernetes 1.31", { ...init, apiVersion: "kubeadm.k8s.io/v1beta3" }, undefined, []],
])("the patches of %s", (_, fields, expected, names) => {
  const { directory, patches } = compiled(fields);
  expect([directory, Object.keys(patches)]).toEqual([expected, names]);
});

test.each([
  [undefined, 250],
  ["10m0s", 610],
])("with a health check of %s, a static Pod has as long to start as kubeadm gives it", (limit, seconds) => {
  const { patches } = compiled({ ...init, timeouts: { controlPlaneComponentHealthCheck: limit } });
  expect(patches["etcd.json"].spec.containers).toEqual([
    { name: "etcd", startupProbe: { initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: seconds } },
  ]);
});

test("an error may still name what the patches name", () => {
  const message = "kube-apiserver and kube-controller-manager are not healthy";
  expect(redactorFor(compiled(init).plan)(message)).toBe(message);
});
