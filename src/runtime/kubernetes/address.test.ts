import fc from "fast-check";
import { expect, test } from "vitest";
import { locateEngine } from "../discover.js";
import { formatAddress, parseAddress } from "./address.js";

test.each([
  ["kubernetes:", {}],
  ["kubernetes:arn:aws:eks:eu-west-1:1:cluster/a", { context: "arn:aws:eks:eu-west-1:1:cluster/a" }],
  ["kubernetes:me+you@there?namespace=a", { context: "me+you@there", namespace: "a" }],
  ["kubernetes:?kubeconfig=/a b:/c", { kubeconfig: ["/a b", "/c"] }],
])("%s is %j", (address, parts) => {
  expect(parseAddress(address, "--socket")).toEqual(parts);
});

test("any context and path are read back as they were", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a%?&+= #é2F".split("")), minLength: 1 });
  fc.assert(
    fc.property(text, text, (context, name) => {
      const parts = { context, namespace: "a", kubeconfig: [`/${name}`] };
      expect(parseAddress(formatAddress(parts), "plane.json")).toEqual(parts);
    }),
  );
});

test.each(["kubernetes://host", "kubernetes:a?ns=b", "tcp://host:6443"])(
  "%s is refused, with the form",
  (socket) => {
    expect(() => locateEngine({ runtime: "kubernetes", socket }, {})).toThrow(
      expect.objectContaining({ remedy: expect.stringContaining("kubernetes:CONTEXT") }),
    );
  },
);

test("an address needs no runtime, and a plane's host comes before the current context", () => {
  const known = { runtime: "kubernetes", socket: "kubernetes:first?namespace=a" };
  expect(locateEngine({ socket: "kubernetes:b" }, {}).runtime).toBe("kubernetes");
  expect(locateEngine({ runtime: "kubernetes" }, {}).socket).toBe("kubernetes:");
  expect(locateEngine({ runtime: "kubernetes" }, {}, known).socket).toBe(known.socket);
  expect(locateEngine({}, {}, known)).toMatchObject(known);
});
