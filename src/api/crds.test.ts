import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasLabPrograms, LAB } from "../../test/support/prerequisites.js";
import { packagePath } from "../base/package.js";
import { parseYaml } from "../base/yaml.js";
import { crdFiles, customResourceDefinitions } from "./crds.js";

test("crds/ is what `npm run generate` writes", () => {
  const directory = packagePath("crds");
  expect(
    new Map(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "utf8")])),
  ).toEqual(crdFiles());
});

function fields(schema, path = "") {
  const children = Object.entries({ ...schema.properties, ...(schema.items && { "[]": schema.items }) });
  return [
    `${path}: ${schema.type}, requires ${(schema.required ?? []).toSorted().join()}`,
    ...children.flatMap(([name, child]) => fields(child, `${path}.${name}`)),
  ];
}

test.skipIf(!hasLabPrograms()).each(customResourceDefinitions())(
  "$metadata.name has every field of upstream's",
  ({ spec }) => {
    const path = join(LAB, "upstream/bases", `${spec.group}_${spec.names.plural}.yaml`);
    const theirs = parseYaml(readFileSync(path, "utf8"), path)[0].value.spec.versions.find(
      ({ name }) => name === "v1beta2",
    );
    const ours = fields(spec.versions[0].schema.openAPIV3Schema);
    expect(fields(theirs.schema.openAPIV3Schema).filter((field) => !ours.includes(field))).toEqual([]);
  },
);
