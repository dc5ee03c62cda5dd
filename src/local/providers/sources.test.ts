import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { coreProviders, readProvider } from "./sources.js";

const COMPONENTS = `apiVersion: apps/v1
kind: Deployment
metadata: { name: manager, namespace: default, labels: { cluster.x-k8s.io/provider: infrastructure-toy } }
spec:
  template:
    spec:
      containers:
        - name: manager
          image: toy:dev
          args: ["--limited=\${EXP_RECONCILER_RATE_LIMITING:=true}"]
`;

test.each([
  [undefined, "false", "true"],
  ["true", "true", "true"],
  ["false", "false", "false"],
])("with EXP_RECONCILER_RATE_LIMITING %s, core gets %s and another provider %s", async (set, core, other) => {
  const directory = scratch();
  for (const name of ["core", "bootstrap", "control-plane", "toy"])
    writeFileSync(join(directory, `${name}-components.yaml`), COMPONENTS);
  const env = { CAPD_COMPONENTS: directory, ...(set && { EXP_RECONCILER_RATE_LIMITING: set }) };
  const providers = [
    ...(await coreProviders({ home: scratch(), env }, undefined, testContext())),
    await readProvider(join(directory, "toy-components.yaml"), env),
  ];
  expect(providers.map(({ text }) => /--limited=(\w+)/.exec(text)[1])).toEqual([core, core, core, other]);
});
