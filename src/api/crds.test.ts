import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasLabPrograms, LAB } from "../../test/support/prerequisites.js";
import { packagePath } from "../base/package.js";
import { parseYaml } from "../base/yaml.js";
import { components } from "./components.js";
import { crdFiles } from "./crds.js";

test("crds/ is what `npm run generate` writes", () => {
  const directory = packagePath("crds");
  expect(
    new Map(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "utf8")])),
  ).toEqual(crdFiles());
});

const FLOORS = ["minimum", "minLength", "minItems", "minProperties"];
const CEILINGS = ["maximum", "maxLength", "maxItems"];
const ALIKE = [
  "type",
  "default",
  "x-kubernetes-list-type",
  "x-kubernetes-list-map-keys",
  "x-kubernetes-map-type",
];

/** Where our schema drops, refuses or merges differently what theirs takes. */
function narrower(ours, theirs, path = "") {
  if (!ours) return [`${path} is missing`];
  const keywords = [
    ...FLOORS.filter((key) => ours[key] > (theirs[key] ?? 0)),
    ...CEILINGS.filter((key) => ours[key] < (theirs[key] ?? Infinity)),
    ...ALIKE.filter((key) => JSON.stringify(ours[key]) !== JSON.stringify(theirs[key])),
    ...(ours.required ?? []).filter((name) => !theirs.required?.includes(name)),
    ...(ours.enum && !theirs.enum?.every((value) => ours.enum.includes(value)) ? ["enum"] : []),
    ...(ours.pattern && ours.pattern !== theirs.pattern ? ["pattern"] : []),
  ];
  const children = (schema) => ({
    ...schema.properties,
    "[]": schema.items,
    "*": schema.additionalProperties,
  });
  return [
    ...keywords.map((keyword) => `${path}: ${keyword}`),
    ...Object.entries(children(theirs)).flatMap(([name, child]) =>
      child ? narrower(children(ours)[name], child, `${path}.${name}`) : [],
    ),
  ];
}

const BASES = join(LAB, "upstream/bases");

test.skipIf(!hasLabPrograms())(
  "each of upstream's twelve kinds is ours too, in every version, with a superset of its schema",
  () => {
    const files = readdirSync(BASES).map(
      (name) => parseYaml(readFileSync(join(BASES, name), "utf8"), name)[0].value,
    );
    expect(files).toHaveLength(12);
    const installed = components([]);
    for (const theirs of files) {
      const ours = installed.find(({ metadata }) => metadata.name === theirs.metadata.name);
      expect(ours.spec.names).toMatchObject(theirs.spec.names);
      expect(ours.spec.versions).toHaveLength(theirs.spec.versions.length);
      for (const { name, served, storage, subresources = {}, schema } of theirs.spec.versions) {
        const version = ours.spec.versions.find((candidate) => candidate.name === name);
        expect({ subresources: {}, ...version }).toMatchObject({ served, storage, subresources });
        expect(ours.metadata.labels[`cluster.x-k8s.io/${name}`]).toBe(name);
        expect(
          narrower(
            version.schema.openAPIV3Schema,
            schema.openAPIV3Schema,
            `${theirs.spec.names.kind} ${name}`,
          ),
        ).toEqual([]);
      }
    }
  },
);
