import { afterAll, beforeAll, describe, vi } from "vitest";
import { openRuntime } from "../../src/runtime/discover.js";
import { HostCapd } from "../support/host-capd.js";
import { HostCluster } from "../support/host-cluster.js";
import { HostPlane } from "../support/host-plane.js";
import { hasLabPrograms } from "../support/prerequisites.js";
import { autoscalerCases } from "./commands/autoscaler.js";
import { credentialCases } from "./commands/credentials.js";
import { faultCases } from "./commands/fault.js";
import { groupCases } from "./commands/groups.js";
import { endCases } from "./commands/end.js";

vi.mock("../../src/runtime/discover.js", async (original) => ({
  ...(await original()),
  openRuntime: vi.fn<() => unknown>(),
}));

describe.skipIf(!hasLabPrograms())("the autoscaler's commands, on real API servers and controllers", () => {
  const plane = new HostPlane();
  // No kubelet keeps the control plane's Node alive.
  const workload = new HostCluster({ nodeMonitorGraceSeconds: 3600 });
  const capd = new HostCapd(plane, workload);
  beforeAll(async () => {
    vi.mocked(openRuntime).mockResolvedValue(plane.engine);
    await Promise.all([plane.start(), workload.start()]);
    await capd.open();
  });
  afterAll(() => Promise.all([plane.stop(), workload.stop()]));

  describe.each([
    ["groups", groupCases],
    ["credentials", credentialCases],
    ["running it", autoscalerCases],
    ["fault and watch", faultCases],
    // These delete the cluster.
    ["the end", endCases],
  ])("%s", (_, cases) => {
    cases({ plane, workload, capd });
  });
});
