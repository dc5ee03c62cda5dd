import { expect, test } from "vitest";
import { pluralOf } from "./plural.js";

test.each([
  ["FooMachine", "foomachines"],
  ["FooIdentity", "fooidentities"],
  ["FooGateway", "foogateways"],
  ["FooClass", "fooclasses"],
  ["FooStatus", "foostatuses"],
  ["FooPatch", "foopatches"],
  ["FooSettings", "foosettings"],
  ["FooRemediation", "fooremediations"],
])("the plural of %s is %s", (kind, plural) => {
  expect(pluralOf(kind)).toBe(plural);
});

test.each(["FooIndex", "FooQuota", "FooRadius", "FooCactus", "FooChassis", "FooPrice", "FooPerson"])(
  "the plural of %s is left to the provider",
  (kind) => {
    expect(pluralOf(kind)).toBeUndefined();
  },
);
