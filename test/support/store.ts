import { storeClusters } from "../../src/local/operations/store.js";
import { checkSpec } from "../../src/local/spec/check.js";
import type { HostPlane } from "./host-plane.js";

/** Stores what `capd up` would for this input, or for these manifests, and resolves to the Clusters. */
export async function store({ client, engine: runtime, ctx }: HostPlane, input = {}, manifests?) {
  const plane = { client, engine: { runtime, location: { socket: "fake.sock" } }, state: { engine: {} } };
  return storeClusters(plane, { manifests, ...(await checkSpec(input, {})) }, ctx);
}
