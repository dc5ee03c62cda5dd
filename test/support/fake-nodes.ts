import { afterAll, beforeAll, vi } from "vitest";
import { ensurePlane } from "../../src/local/plane/ensure.js";
import { readState } from "../../src/local/host/state.js";
import { openRuntime } from "../../src/runtime/discover.js";
import { HostCapd } from "./host-capd.js";
import { HostCluster } from "./host-cluster.js";
import { HostNodes } from "./host-nodes.js";
import { HostPlane } from "./host-plane.js";

/**
 * For a suite in which `capd up` runs to its end, on real API servers and controllers. Its file has to mock
 * `openRuntime` and `ensurePlane`.
 */
export function withFakeNodes() {
  const plane = new HostPlane();
  const workload = new HostCluster({ leaderElection: true });
  const [capd, nodes] = [new HostCapd(plane, workload), new HostNodes(plane, workload)];
  beforeAll(async () => {
    vi.mocked(openRuntime).mockResolvedValue(plane.engine);
    vi.mocked(ensurePlane).mockImplementation(({ home }) => readState(home));
    await Promise.all([plane.start(), workload.start()]);
    await capd.recordPlane();
    await nodes.start();
  });
  afterAll(async () => {
    await nodes.stop();
    await Promise.all([plane.stop(), workload.stop()]);
  });
  return { plane, workload, capd, nodes };
}
