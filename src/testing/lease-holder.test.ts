import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { scratch } from "../../test/support/context.js";
import { fakePlane } from "../../test/support/fake-plane.js";
import { CLUSTERS } from "../api/core.js";
import { formatYaml } from "../base/yaml.js";
import { down } from "../local/operations/down.js";
import { connectEngine } from "../local/host/engine.js";
import { writeState } from "../local/host/state.js";
import { leaseIds } from "./leases.js";
import { startCluster } from "./start.js";

vi.mock("./tell-reaper.js");
vi.mock("../local/operations/down.js");
vi.mock("../local/host/engine.js");
vi.mock("../local/plane/open.js", () => ({ withPlane: (...args) => args.at(-1)() }));

beforeEach(() => {
  vi.resetAllMocks();
  vi.mocked(connectEngine).mockRejectedValue(new Error("it got as far as the engine"));
});

function start(home, clusters, options = {}) {
  const path = join(scratch(), "clusters.yaml");
  const objects = clusters.map((metadata) => ({
    apiVersion: CLUSTERS.apiVersion,
    kind: "Cluster",
    metadata,
  }));
  writeFileSync(path, formatYaml(...objects));
  return startCluster({ home, manifests: [path], keep: "never", ...options });
}

const OWN = { name: "${CLUSTER_NAME}" };

test.each([
  [[{ name: "${CLUSTER_NAME}-a" }], {}, "0 Clusters named ${CLUSTER_NAME}"],
  [[{ name: "${CLUSTER_NAME}-a" }], { name: "kept", reuse: true }, "0 Clusters named ${CLUSTER_NAME}"],
  [[OWN, { ...OWN, namespace: "other" }], {}, "2 Clusters named ${CLUSTER_NAME}"],
  [[OWN, { name: "fixed" }], {}, "the Cluster fixed"],
])(
  "manifests with %j and the options %j are refused before anything is made",
  async (clusters, options, message) => {
    const home = scratch();
    await expect(start(home, clusters, options)).rejects.toThrow(message);
    expect([existsSync(join(home, "plane.json")), await leaseIds(home)]).toEqual([false, []]);
  },
);

test.each([
  [{}, [{ name: /^test-\w{8}$/ }, { name: /^test-\w{8}-b$/, namespace: "other" }]],
  [{ keep: "always" }, []],
  [{ name: "kept", reuse: true }, []],
])("with the options %j, the Clusters that go are %o", async (options, gone) => {
  const { session, state, ctx } = await fakePlane();
  await writeState(session.home, { ...state, apiServer: { address: "a", hostPort: 1 }, used: true }, ctx);
  const clusters = [OWN, { name: "${CLUSTER_NAME}-b", namespace: "other" }];
  await expect(start(session.home, clusters, options)).rejects.toThrow("as far as the engine");
  // They go at the same time, in no order.
  const requests = vi.mocked(down).mock.calls.map(([, request]) => request);
  expect(requests.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject(
    gone.map((cluster) => ({ ...cluster, name: expect.stringMatching(cluster.name) })),
  );
});
