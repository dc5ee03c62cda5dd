import { onTestFinished } from "vitest";
import { NODES } from "../../../src/kube/builtins.js";
import type { HostCapd } from "../../support/host-capd.js";
import type { HostCluster } from "../../support/host-cluster.js";
import type { HostPlane } from "../../support/host-plane.js";

export interface Setting {
  plane: HostPlane;
  workload: HostCluster;
  capd: HostCapd;
}

export const GROUP = "capd.cluster.x-k8s.io/group";
export const SIMULATED = "capd.cluster.x-k8s.io/simulated";
export const capacity = (name: string) => `capacity.cluster-autoscaler.kubernetes.io/${name}`;

export function helpers({ plane, workload, capd }: Setting) {
  const { ctx } = plane;
  return {
    get: (kind, name: string) => plane.client.get(kind, { name, namespace: "default" }, ctx),
    ofGroup: async (kind, group: string) =>
      (await plane.client.list(kind, { labelSelector: `${GROUP}=${group}` }, ctx)).items,
    nodesOf: async (group: string) =>
      (await workload.client.list(NODES, { labelSelector: `${GROUP}=${group}` }, ctx)).items,
    viewOf: async (group: string) => (await capd.json("status")).groups.find(({ name }) => name === group),
    /** It is removed when the test ends. */
    add: async (group: string, flags: string) => {
      onTestFinished(() => capd.start(`scale --group ${group} --remove --wait 1m`).done);
      const { groups } = await capd.json(`scale --group ${group} --wait 45s ${flags}`);
      return groups.find(({ name }) => name === group);
    },
  };
}
