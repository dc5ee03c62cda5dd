import { expect, test } from "vitest";
import { testContext } from "../../../test/support/context.js";
import * as given from "../../../test/support/controller.js";
import { ClusterCache, connect } from "./connection.js";

const PUBLISHED = { ports: [{ containerPort: 6443, protocol: "tcp", hostIP: "127.0.0.1", hostPort: 20443 }] };

/** `secrets` may be changed afterwards. */
function environment({ throughHost, container = {} } = {}) {
  return {
    settings: { throughHost },
    secrets: new Map([["ns/c-kubeconfig", given.kubeconfig()]]),
    infra: () => new Map([["ns/c", given.infraCluster()]]),
    inventory: { list: () => [given.loadBalancer(PUBLISHED, container)] },
  };
}

test.each([
  ["inside the engine", undefined, {}, "192.0.2.1:6443"],
  ["outside", "host.test", {}, "host.test:20443"],
  ["outside, with no published port", "host.test", { ports: [] }, "192.0.2.1:6443"],
  ["outside, to an endpoint elsewhere", "host.test", { addresses: { ipv4: "192.0.2.9" } }, "192.0.2.1:6443"],
])("the way to a cluster from %s", (_, throughHost, container, server) => {
  const { access } = connect(environment({ throughHost, container }), given.cluster(), testContext());
  expect(access.server).toBe(`https://${server}`);
});

test.each([
  ["the same", given.kubeconfig(), true],
  ["gone", undefined, true],
  ["unusable", given.secret("c-kubeconfig", "{}"), true],
  ["another", given.kubeconfig("second"), false],
])("a cached connection stays or is replaced when the kubeconfig is %s", (_, secret, stays) => {
  const [env, ctx] = [environment({ throughHost: "host.test" }), testContext()];
  const cache = new ClusterCache(env, (connection) => connection);
  const first = cache.open("a", given.cluster(), ctx);
  env.secrets.set("ns/c-kubeconfig", secret);
  const second = cache.tryOpen("a", given.cluster(), ctx);
  expect([second === first, first.life.signal.aborted]).toEqual([stays, !stays]);
  expect(second.revision === first.revision).toBe(stays);
  cache.close("a");
  expect([cache.get("a"), second.life.signal.aborted]).toEqual([undefined, true]);
});
