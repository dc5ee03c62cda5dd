import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { convert } from "./conversion.js";
import { customResourceDefinitions } from "./crds.js";
import { GROUP } from "./kinds.js";

const [OLD, NEW] = [`${GROUP}/v1beta1`, `${GROUP}/v1beta2`];
const CONVERTED = customResourceDefinitions({ clientConfig: {} }).filter(({ spec }) => spec.conversion);

/** Any value that a CRD's schema and our admission allow, so that a new field is tested as soon as it exists. */
function valuesOf(schema) {
  const { type, properties, items, additionalProperties, required = [], minProperties = 0 } = schema;
  const names = fc.oneof(fc.string({ minLength: 1 }), fc.constantFrom("__proto__", "10", "9"));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (type === "boolean") return fc.boolean();
  if (type === "integer") return fc.integer({ min: schema.minimum ?? 0, max: schema.maximum ?? 65535 });
  if (additionalProperties)
    return fc.dictionary(names, valuesOf(additionalProperties), { maxKeys: 3, noNullPrototype: true });
  if (type === "object") {
    const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, valuesOf(field)]);
    return fc
      .record(Object.fromEntries(fields), { requiredKeys: required, noNullPrototype: true })
      .filter((value) => Object.keys(value).length >= minProperties);
  }
  if (type !== "array") return fc.string({ minLength: schema.minLength ?? 0 });
  const size = { minLength: schema.minItems ?? 0, maxLength: 3 };
  if (!items.properties?.attributes) return fc.array(valuesOf(items), size);
  return fc
    .uniqueArray(valuesOf(items), { ...size, selector: ({ name }) => name })
    .map((domains) => domains.toSorted((a, b) => (a.name < b.name ? -1 : 1)));
}

/** The paths at which a value has what its schema would refuse or drop. */
function misfits(value, schema, path = "") {
  if (!schema) return [path];
  if (schema.type === "array") {
    if (!Array.isArray(value) || value.length < (schema.minItems ?? 0)) return [path];
    return value.flatMap((item) => misfits(item, schema.items, `${path}[]`));
  }
  if (schema.type !== "object")
    return value.length < (schema.minLength ?? 0) || value < (schema.minimum ?? -Infinity) ? [path] : [];
  const entries = Object.entries(value);
  if (
    Array.isArray(value) ||
    entries.length < (schema.minProperties ?? 0) ||
    schema.required?.some((name) => !(name in value))
  )
    return [path];
  return entries.flatMap(([name, inner]) =>
    misfits(inner, schema.additionalProperties ?? schema.properties?.[name], `${path}.${name}`),
  );
}

/** Empty objects and texts, and a port of 0, have no counterpart. `false` and empty lists have. */
function withoutEmpties(value, key = "") {
  if (Array.isArray(value)) return value.map((item) => withoutEmpties(item) ?? {});
  if (typeof value !== "object") return value === "" || (value === 0 && key === "port") ? undefined : value;
  const entries = Object.entries(value)
    .map(([name, inner]) => [
      name,
      withoutEmpties(inner, name) ?? (key === "failureDomains" ? {} : undefined),
    ])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

test("ten kinds have both versions", () => {
  expect(CONVERTED).toHaveLength(10);
});

describe.each(CONVERTED)("$spec.names.kind", ({ spec }) => {
  const schemaOf = (apiVersion) =>
    spec.versions.find(({ name }) => apiVersion.endsWith(name)).schema.openAPIV3Schema;
  test.each([
    [OLD, NEW],
    [NEW, OLD],
  ])("goes from %s to a valid %s and back", (from, to) => {
    fc.assert(
      fc.property(valuesOf(schemaOf(from)), (fields) => {
        const object = { ...fields, apiVersion: from, kind: spec.names.kind, metadata: {} };
        const converted = convert(object, to);
        expect(misfits(converted, schemaOf(to))).toEqual([]);
        expect(withoutEmpties(convert(converted, from))).toEqual(withoutEmpties(object));
      }),
      { seed: 1, numRuns: 150 },
    );
  });
});

test("each field that moved lands where a client of v1beta2 looks for it", () => {
  const old = {
    apiVersion: OLD,
    kind: "DevCluster",
    metadata: { name: "c" },
    spec: {
      controlPlaneEndpoint: { host: "", port: 0 },
      backend: { docker: { failureDomains: { b: {}, a: { controlPlane: true } } } },
    },
    status: { ready: true, conditions: ["old"], v1beta2: { conditions: ["new"] } },
  };
  expect(convert(old, NEW)).toStrictEqual({
    ...old,
    apiVersion: NEW,
    spec: { backend: { docker: { failureDomains: [{ name: "a", controlPlane: true }, { name: "b" }] } } },
    status: {
      initialization: { provisioned: true },
      conditions: ["new"],
      deprecated: { v1beta1: { conditions: ["old"] } },
    },
  });
  expect(() => convert(old, `${GROUP}/v1alpha4`)).toThrow("cannot convert a DevCluster");
});
