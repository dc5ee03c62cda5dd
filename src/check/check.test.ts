import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { BREACHES } from "../../test/support/broken-releases.js";
import {
  component,
  CONTRACT,
  crd,
  ProviderRelease,
  releaseWith,
} from "../../test/support/provider-release.js";
import { isRecord } from "../base/objects.js";
import { packagePath } from "../base/package.js";
import { RULES } from "./catalog.js";
import { checkRelease } from "./check.js";
import { UNREFERENCED } from "./definitions.js";
import { releaseIn } from "./release.js";

function check(change) {
  const release = releaseWith(change);
  return checkRelease({ ...releaseIn(".", release.texts()), version: release.version });
}

test("a sound release has no finding, and each of its kinds has a role", () => {
  const { findings, kinds } = check(() => undefined);
  expect(findings).toEqual([]);
  expect(kinds.map(({ kind, role }) => `${kind} ${role}`)).toEqual([
    "FooCluster cluster",
    "FooMachine machine",
    "FooMachinePool pool",
    "FooClusterTemplate clusterTemplate",
    "FooMachineTemplate machineTemplate",
    "FooMachinePoolTemplate poolTemplate",
  ]);
});

test.each(BREACHES)("%s is broken by: %s", (rule, _, change, says) => {
  const { findings, errors, warnings } = check(change);
  expect([...new Set(findings.map((found) => found.rule))]).toEqual([rule]);
  expect(`${findings[0].message}\n${findings[0].fix}`).toMatch(says);
  expect(findings[0].fix).toMatch(/^[A-Z].*\.$/);
  expect([errors, warnings]).toEqual(RULES[rule] === "error" ? [findings.length, 0] : [0, findings.length]);
});

test("every rule has a test that breaks it", () => {
  expect(new Set(BREACHES.map(([rule]) => rule))).toEqual(new Set(Object.keys(RULES)));
});

test("the manual lists every rule, with its severity", () => {
  const rows = readFileSync(packagePath("docs/cluster-api.md"), "utf8").matchAll(
    /^\| `(\S+)` +\| (error|warning) /gm,
  );
  expect([...rows].map(([, rule, severity]) => [rule, severity])).toEqual(Object.entries(RULES));
});

// prettier-ignore
test.each([
  ["the usual group with no rights of its own", (r) => {
    for (const { spec, metadata } of Object.values(r.objects).filter((one) => one.spec?.names)) {
      spec.group = "infrastructure.cluster.x-k8s.io";
      metadata.name = `${spec.names.plural}.${spec.group}`;
    }
    r.objects.coreRole.rules = r.objects.controlPlaneRole.rules = [];
  }],
  ["rights that are spread over rules", ({ objects: { coreRole } }) => {
    coreRole.rules = coreRole.rules[0].verbs.map((verb) => ({ apiGroups: ["*"], resources: ["*"], verbs: [verb] }));
  }],
  ["another operator's machine", (r) => delete (r.objects.more = crd("VirtualMachine", {}, "vm.test")).metadata.labels[CONTRACT]],
  ["a bundled control plane provider", (r) => (r.objects.more = crd("BarCluster", {}, "controlplane.cluster.x-k8s.io"))],
  ["a kind that nothing refers to", (r) => ((r.objects.more = crd("FooIdentity", {})).metadata.annotations = { [UNREFERENCED]: "" })],
  ["a cluster that nothing refers to", (r) => ((r.objects.more = crd("RemoteCluster", {})).metadata.annotations = { [UNREFERENCED]: "" })],
  ["a pool's member with no template", (r) => {
    r.objects.more = crd("FooMachinePoolMachine", {});
    r.objects.more.spec.versions = r.objects.machine.spec.versions;
  }],
  ["a schema that keeps unknown fields", (r) => (r.objects.machine.spec.versions[0].schema.openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true })],
  ["a template with nothing to set", (r) => r.field("clusterTemplate", "spec")],
  ["no list kind", (r) => delete r.objects.machine.spec.names.listKind],
  ["a namespace on a cluster-wide object", (r) => (r.objects.coreRole.metadata.namespace = "other")],
  ["a namespace from a variable", (r) => (r.objects.service.metadata.namespace = "${NAMESPACE}")],
  ["a built-in role", (r) => (r.objects.binding.roleRef.name = "system:auth-delegator")],
  ["an image from a variable", (r) => (r.manager.image = "${IMAGE}")],
  ["an image by port and digest", (r) => (r.manager.image = `registry:5000/a/b@sha256:${"0".repeat(64)}`)],
  ["a manager that may be confined", (r) => r.manager.args.push('--namespace=${WATCH:=""}')],
  ["shell functions and escapes", (r) => (r.appendix = "# ${ A } ${A/b/c} ${A^^} ${A:1:2} ${#A} ${A%%b} ${B:=${A}} $${a.b} $A\n")],
  ["a variable that stands for whole fields", (r) => (r.appendix = "${MORE}\n")],
  ["a class within its template", (r) => {
    r.files["cluster-template.yaml"].push(...r.files["clusterclass-small.yaml"]);
    delete r.files["clusterclass-small.yaml"];
  }],
  ["files that clusterctl does not read", (r) => (r.files["notes.yaml"] = "a: [")],
  ["a directory that is not named after a version", (r) => (r.version = "out")],
])("%s is no finding", (_, change) => {
  expect(check(change).findings).toEqual([]);
});

test("a machine of an unusual name is known by its template and its providerID", () => {
  const { kinds } = check(({ objects }) => {
    objects.host = crd("FooHost", { spec: { providerID: "string" } });
    objects.hostTemplate = crd("FooHostTemplate", {});
  });
  expect(kinds.slice(-2).map(({ role }) => role)).toEqual(["machine", "machineTemplate"]);
});

test("findings come by file and line, with lines and variables as they were written", () => {
  const text = new ProviderRelease().texts()[0].text;
  const lines = text.split("\n").length;
  const { findings } = check((r) => {
    r.files["cluster-template.yaml"] = "kind: Cluster\n\na: b: c\n";
    r.appendix = "# ${A:=one\n# two}\n---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: ${NAME}\n";
  });
  expect(findings).toMatchObject([
    {
      rule: "provider-label",
      file: "infrastructure-components.yaml",
      line: lines + 3,
      object: "Secret/${NAME}",
    },
    { rule: "yaml", file: "cluster-template.yaml", line: 3 },
  ]);
});

test("no finding quotes a Secret, or a variable's default", () => {
  const secret = component("v1", "Secret", "foo", { stringData: { key: "hunter2" } }, { namespace: "other" });
  for (const appendix of ["", 'more: "hunter2\\q"\n', "more: ${A:=hunter2\n"]) {
    const report = check((r) => Object.assign(r, { appendix }, { objects: { ...r.objects, secret } }));
    expect(report.errors).toBe(1);
    expect(JSON.stringify(report)).not.toContain("hunter2");
  }
});

function* fieldsIn(value) {
  if (!isRecord(value) && !Array.isArray(value)) return;
  for (const key of Object.keys(value)) yield* [[value, key], ...fieldsIn(value[key])];
}

test("a value of any type in any field gives a report", () => {
  const odd = fc.constantFrom(null, 1, true, "", "a", "${A}", [], [null], [[]], {}, { constructor: 1 });
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(), odd), { minLength: 1, maxLength: 12 }), (changes) => {
      const { findings } = check(({ objects, files }) => {
        const fields = [...Object.values(objects), ...Object.values(files).flat()].flatMap((one) => [
          ...fieldsIn(one),
        ]);
        for (const [index, value] of changes) {
          const [parent, key] = fields[index % fields.length];
          parent[key] = structuredClone(value);
        }
      });
      expect(JSON.stringify(findings)).not.toMatch(/undefined|\[object|⟦/);
    }),
    { seed: 1, numRuns: 150 },
  );
});
