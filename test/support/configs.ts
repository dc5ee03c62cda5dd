import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { checkSpec, readInput } from "../../src/local/spec/check.js";
import { scratch } from "./context.js";

export const KIND = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n";

/** What `capd up --config` makes of this text, with these flags. */
export async function specFor(text: string | Buffer, flags = {}, directory = scratch()) {
  writeFileSync(join(directory, "config.yaml"), text);
  return checkSpec(await readInput(flags, join(directory, "config.yaml")), {});
}

/** Writes the least that counts as a pod network, and as a provider. Returns what a spec then holds. */
export function writeAddOns(cni: string, provider: string) {
  writeFileSync(cni, "{ apiVersion: v1, kind: ConfigMap, metadata: { name: network } }");
  const spec = { template: { spec: { containers: [{ name: "manager", image: "ipam:1" }] } } };
  const metadata = { name: "ipam", labels: { "cluster.x-k8s.io/provider": "ipam-test" } };
  writeFileSync(provider, JSON.stringify({ apiVersion: "apps/v1", kind: "Deployment", metadata, spec }));
  return { cni: { manifests: expect.stringContaining("name: network") }, providers: [{ name: "ipam-test" }] };
}
