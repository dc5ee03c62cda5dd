import { expect, test } from "vitest";
import { chooseAddresses } from "./addresses.js";

const network = (prefix: number) => ({
  name: "net",
  subnets: [
    { cidr: `172.24.0.0/${prefix}`, dynamicRange: `172.24.0.0/${prefix + 1}` },
    { cidr: "fd00::/64" },
  ],
});

test("containers that are placed at the same moment do not meet", () => {
  const chosen = Array.from({ length: 50 }, (_, n) =>
    chooseAddresses(network(16), { seed: [`node-${n}`, 1], taken: [] }),
  );
  expect(["ipv4", "ipv6"].map((family) => new Set(chosen.map((each) => each[family])).size)).toEqual([
    50, 50,
  ]);
});

test("the last free address is found", () => {
  const taken = [];
  for (let n = 0; n < 127; n++) taken.push(chooseAddresses(network(24), { seed: n, taken }));
  expect(new Set(taken.map(({ ipv4 }) => ipv4))).toEqual(new Set(taken.map((_, n) => `172.24.0.${128 + n}`)));
  expect(() => chooseAddresses(network(24), { seed: 0, taken })).toThrow("has no free address left");
});
