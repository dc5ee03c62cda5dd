import { expect, test } from "vitest";
import { loadBalancerName, nodeName } from "./names.js";

test("names are upstream's, with no prefix twice", () => {
  const cluster = { id: "1", namespace: "default", name: "dev" };
  expect([nodeName(cluster, "md-0"), nodeName(cluster, "dev-md-0"), loadBalancerName(cluster)]).toEqual([
    "dev-md-0",
    "dev-md-0",
    "dev-lb",
  ]);
  expect(nodeName({ ...cluster, suffix: "ab12c" }, "md-0")).toBe("dev-md-0-ab12c");
});

test("long names are valid host names that still differ", () => {
  const cluster = { id: "1", namespace: "default", name: "c".repeat(50) };
  const names = ["ma.".padEnd(49, "m") + "1", "ma.".padEnd(49, "m") + "2"].map((machine) =>
    nodeName(cluster, machine),
  );
  expect(new Set(names).size).toBe(2);
  for (const name of names) expect(name).toMatch(/^(?=.{1,63}$)c+-ma-[0-9a-f]{8}$/);
});
