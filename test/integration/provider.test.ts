import { afterAll, beforeAll, describe } from "vitest";
import { HostPlane } from "../support/host-plane.js";
import { hasLabPrograms } from "../support/prerequisites.js";
import { admissionCases } from "./cases/admission.js";
import { bootstrapCases } from "./cases/bootstrap.js";
import { deletionCases } from "./cases/deletion.js";
import { familyCases } from "./cases/families.js";
import { faultCases } from "./cases/faults.js";
import { identityCases } from "./cases/identity.js";
import { loadBalancerCases } from "./cases/load-balancer.js";
import { machineCases } from "./cases/machines.js";
import { managerCases } from "./cases/manager.js";
import { manifestCases } from "./cases/manifests.js";
import { nodeCases } from "./cases/nodes.js";
import { poolCases } from "./cases/pools.js";
import { remediationCases } from "./cases/remediation.js";
import { sizeCases } from "./cases/sizes.js";

// A plane takes some ten seconds to start, so all cases share one, each in a namespace of its own.
describe.skipIf(!hasLabPrograms())("on a real API server with Cluster API's controllers", () => {
  const plane = new HostPlane();
  beforeAll(() => plane.start());
  afterAll(() => plane.stop());

  describe.each([
    ["admission", admissionCases],
    ["machines", machineCases],
    ["bootstrap", bootstrapCases],
    ["the load balancer", loadBalancerCases],
    ["identity", identityCases],
    ["Nodes", nodeCases],
    ["pools", poolCases],
    ["families and versions", familyCases],
    ["deletion", deletionCases],
    ["remediation", remediationCases],
    ["sizes", sizeCases],
    ["faults", faultCases],
    ["users' manifests", manifestCases],
    ["the manager", managerCases],
  ])("%s", (_, cases) => {
    cases(plane);
  });
});
