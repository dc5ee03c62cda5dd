import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/context.js";
import { parseProvider } from "../../providers/provider.js";
import { hostingVariables } from "../../spec/topology.js";
import { workloadOf } from "./deployment.js";

const COMPONENTS = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: m, namespace: mine, labels: {cluster.x-k8s.io/provider: addon-mine}}
spec: {template: {spec: {containers: [{name: manager, image: localhost/mine:v1, imagePullPolicy: Always}]}}}
`;

const sourceWith = (files) => ({ files, revision: "r", parse: () => parseProvider(COMPONENTS, "f") });

test("a provider's Pod uses the image that its node was given", () => {
  const { configMaps, deployment } = workloadOf(sourceWith([]));
  expect(configMaps).toEqual([]);
  expect(deployment.spec.template.spec).toEqual({
    containers: [{ name: "manager", image: "localhost/mine:v1", imagePullPolicy: "IfNotPresent" }],
  });
});

test("a bundle of any size fits ConfigMaps, and the init container puts it together", () => {
  const content = randomBytes(2_500_000).toString("base64");
  const { configMaps, deployment } = workloadOf(sourceWith([{ path: "/capd/manager.mjs", content }]));
  const root = scratch();
  for (const directory of ["parts", "capd"]) mkdirSync(join(root, directory));
  for (const [key, data] of configMaps.flatMap(({ binaryData }) => Object.entries(binaryData))) {
    expect(data.length).toBeLessThan(2 ** 20);
    writeFileSync(join(root, "parts", key), Buffer.from(data, "base64"));
  }
  const [{ command, args }] = deployment.spec.template.spec.initContainers;
  execFileSync(process.execPath, [...command.slice(1), ...args.map((path) => join(root, path))]);
  expect(readFileSync(join(root, "capd/manager.mjs"), "utf8") === content).toBe(true);
});

test("later nodes still get the images of a provider that an earlier run installed", () => {
  const before = hostingVariables({
    engineSocket: "/s",
    providerImages: { core: ["core:1"], mine: ["mine:1"] },
  });
  expect(
    hostingVariables({ engineSocket: "/s", providerImages: { core: ["core:2"] } }, before),
  ).toContainEqual({
    name: "providerImages",
    value: { core: ["core:2"], mine: ["mine:1"] },
  });
});
