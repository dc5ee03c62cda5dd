import { expect, test } from "vitest";
import { KIND, specFor } from "../../../../test/support/configs.js";

const gatesOf = ({ values }, part) =>
  values.controlPlane.kubeadm.clusterConfiguration[part].extraArgs.find(
    ({ name }) => name === "feature-gates",
  ).value;

test("a lone control plane's successor has each label once", async () => {
  const { values } = await specFor(`${KIND}nodes: [{ labels: { a: b, c: d } }]`);
  expect(values.controlPlane.kubeadm.joinConfiguration.nodeRegistration.kubeletExtraArgs).toEqual([
    { name: "node-labels", value: "a=b,c=d" },
  ]);
  expect(values.warnings).toBeUndefined();
});

test("a gate that is given twice stands once, and is refused if the two differ", async () => {
  const text = "featureGates: { A: true, B: true }\napiServerFlags: { feature-gates: 'C=false, A=VALUE' }";
  expect(gatesOf(await specFor(text.replace("VALUE", "true")), "apiServer")).toBe("C=false,A=true,B=true");
  await expect(specFor(text.replace("VALUE", "false"))).rejects.toThrow(
    'apiServerFlags["feature-gates"]: has A=false, and featureGates has A=true',
  );
});

test("a patch's item replaces an earlier one, which a warning names", async () => {
  const spec = await specFor(`featureGates: { A: true, B: true }
kubeadmPatches: [{ kind: ClusterConfiguration, scheduler: { extraArgs: { feature-gates: A=false } } }]`);
  expect(["apiServer", "scheduler"].map((part) => gatesOf(spec, part))).toEqual([
    "A=true,B=true",
    "A=false,B=true",
  ]);
  expect(spec.values.warnings).toEqual([
    expect.stringMatching(/feature-gates of scheduler .*replaces A=true by A=false$/),
  ]);
});
