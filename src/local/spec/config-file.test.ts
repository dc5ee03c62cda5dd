import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { specFor, writeAddOns } from "../../../test/support/configs.js";
import { scratch } from "../../../test/support/context.js";
import { createAuthority } from "../../base/certificates.js";
import { systemClock } from "../../base/clock.js";
import { packagePath } from "../../base/package.js";
import { jsonSchema } from "./schema.js";

test("capd.schema.json is what `npm run generate` writes", () => {
  expect(readFileSync(packagePath("capd.schema.json"), "utf8")).toBe(jsonSchema());
});

test("paths start at the file, flags win, and lists add up", async () => {
  const directory = scratch();
  const { cert, key } = await createAuthority("test", systemClock);
  writeFileSync(join(directory, "root.pem"), key + cert);
  const addOns = writeAddOns(join(directory, "net.yaml"), join(directory, "ipam.yaml"));
  const text = `format: 1
name: shop
workers: 1
cni: net.yaml
providers: [ipam.yaml]
mounts: ["src:/src:ro"]
caCerts: [root.pem]
ports: [30080]
registry: true
groups: [{ name: big, cpu: 2, labels: { a: b } }]
timeouts: { ready: 90s, bootstrap: 1m }
`;
  const spec = await specFor(text, { workers: 3, name: undefined, ports: ["[::1]:81:80"] }, directory);
  expect(spec).toMatchObject({
    name: "shop",
    workers: 3,
    ...addOns,
    groups: [{ group: "big", cpu: "2", label: ["a=b"] }],
    waitMs: 90_000,
    values: {
      registry: 5001,
      ports: [
        { targetPort: 30080, hostPort: undefined },
        { hostIP: "::1", hostPort: 81, targetPort: 80 },
      ],
      settings: { caCertificates: [`${cert.trim()}\n`] },
      workers: [
        {
          machine: {
            bootstrapTimeout: "1m",
            extraMounts: [{ hostPath: join(directory, "src"), containerPath: "/src", readOnly: true }],
          },
        },
      ],
    },
  });
});

test.each([["# nothing\n"], ["workers:\nports:\n"], [Buffer.from("\uFEFF{}\r\n", "utf16le")]])(
  "%j asks for nothing",
  async (text) => {
    expect(await specFor(text)).toMatchObject({
      workers: undefined,
      waitMs: 600_000,
      values: { ports: [] },
    });
  },
);

test("a port that YAML 1.1 could take for a time stays a port", async () => {
  expect((await specFor("ports:\n  - 22:22\n")).values.ports).toMatchObject([
    { hostPort: 22, targetPort: 22 },
  ]);
});

test.each([
  ["worker: 2", "worker: is not a field that capd takes here: did you mean workers?"],
  ["workers: two", "workers: must be a number"],
  ["workers: -1", "workers: must be from 0 to 1000"],
  ["version: 1.33", 'version: "1.33" is not a Kubernetes version'],
  ["version: 1.30", 'version: "1.30" is not a Kubernetes version'],
  ["format: 2", "format: must be 1: a newer capd may take it"],
  ["- a", "the whole: must be a mapping"],
  ["groups: [{ replicas: 1 }]", "groups[0].name: is missing"],
  ["groups: [{ name: a, memory: 2 GB }]", 'groups[0]: memory "2 GB" is not a size'],
  ["groups: [{ name: a }, { name: a }]", "groups: a is there twice"],
  ["timeouts: { ready: soon }", 'timeouts.ready: "soon" is not a duration'],
  ["apiServerFlags: { --v: 2 }", 'apiServerFlags["--v"]: is not a flag\'s name: leave out its dashes'],
  ["ports: ['5001:80']\nregistry: true", "ports: the host port 5001 is asked for twice"],
  ["ports: ['80:70000']", '"80:70000" is not a port to publish'],
  ["ports: ['example.test:80:80']", "is not a port to publish"],
  ["ports: ['53:53/sctp']", "only TCP and UDP can"],
  ["ingress: shop:80", '"shop:80" is not a port for the ingress'],
  ["{ ingress: 8080, ports: ['0.0.0.0:8080:30080'] }", "the host port 8080 is asked for twice"],
  ["{ ingress: 8080, ingressTls: 8080 }", "the host port 8080 is asked for twice"],
  ["{ ingress: false, gatewayApi: true }", "gatewayApi needs the ingress"],
  ["imageCache: 20", "imageCache: must be true, false or a size"],
  ["{ networkPolicy: true, cni: none }", "only the built-in pod network"],
  ["mounts: ['a:b']", "is not a mount"],
  ["mounts: ['a:/']", "is not a mount"],
  ["mounts: ['a:/x', 'b:/x/']", "mounts: two are at /x"],
  ["caCerts: [config.yaml]", "config.yaml holds no certificate in PEM"],
  ["caCerts: [absent.pem]", "there is no file"],
  ["podRanges: ['fd00::/56']", "serviceRanges: must have the address families of the Pods' ranges"],
  [
    "registryMirrors: [{ registry: a, endpoints: [b] }]",
    "registryMirrors[0].endpoints: must be http or https URLs",
  ],
  ["apiVersion: cluster.x-k8s.io/v1beta2\nkind: Cluster", "is not one configuration"],
  ["a: 1\n---\nb: 2", "is not one configuration"],
])("%j is refused", async (text, fault) => {
  await expect(specFor(text)).rejects.toMatchObject({
    message: expect.stringContaining(fault),
    remedy: expect.any(String),
  });
});

test("docs/configuration.md names every field, and its examples are valid", async () => {
  const page = readFileSync(packagePath("docs/configuration.md"), "utf8");
  const { $schema: _, ...fields } = JSON.parse(jsonSchema()).properties;
  expect(Object.keys(fields).filter((field) => !page.includes(`\`${field}`))).toEqual([]);
  const examples = [...page.matchAll(/^```yaml\n(.*?)^```$/gms)].map(([, text]) => specFor(text));
  expect(await Promise.all(examples)).toHaveLength(2);
});

test("an empty file is refused", async () => {
  await expect(specFor("\n")).rejects.toThrow("config.yaml is empty");
});

test.each([
  ["{ ingress: true, imageCache: true }", { enabled: true }, {}],
  ["{ ingress: no, imageCache: false }", { enabled: false }, undefined],
  ["{ ingress: 8080, imageCache: 1.5Gi }", { enabled: true, hostPort: 8080 }, { limitBytes: 1.5 * 2 ** 30 }],
  [
    "{ ingress: '[::1]:80', ingressTls: 443 }",
    { enabled: true, hostIP: "::1", hostPort: 80, tlsHostPort: 443 },
    undefined,
  ],
  ["gatewayApi: true", { enabled: true, gatewayAPI: true }, undefined],
])("the ingress and the image cache of %s", async (text, ingress, imageCache) => {
  const { values } = await specFor(text);
  expect([values.ingress, values.imageCache]).toEqual([ingress, imageCache]);
});
