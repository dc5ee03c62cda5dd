import { readFileSync } from "node:fs";
import { startCluster } from "capd/testing";
import { expect, test } from "vitest";

test("the operator survives the loss of its node", { timeout: 900_000 }, async () => {
  await using cluster = await startCluster({ workers: 2, images: ["node:24-bookworm-slim"] });
  const [apiVersion, kind] = ["v1", "ConfigMap"];
  const data = { "greeter.mjs": readFileSync("operator/greeter.mjs", "utf8") };
  await cluster.apply([{ apiVersion, kind, metadata: { name: "greeter" }, data }, "operator/greeter.yaml"]);

  async function greeting(name: string) {
    await cluster.apply({ apiVersion, kind, metadata: { name, labels: { greet: "yes" } } });
    const [greeted] = await cluster.waitFor(
      { kind, name },
      { until: (map) => "data" in map, timeoutMs: 180_000 },
    );
    return greeted.data.greeting;
  }

  const first = await greeting("before");
  const lost = cluster.nodes.workers.find(({ name }) => first === `hello from ${name}`)!;
  const left = cluster.nodes.workers.find((node) => node !== lost)!;
  await lost.stop();
  expect(await greeting("after")).toBe(`hello from ${left.name}`);
});
