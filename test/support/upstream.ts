import { readFileSync } from "node:fs";
import { join } from "node:path";
import { LAB } from "./prerequisites.js";

/** One of upstream's example manifests, changed only in version. It comes with the lab's programs. */
export function upstreamExample(name: string, version: string) {
  const text = readFileSync(join(LAB, "upstream/examples", name), "utf8");
  return text.replace(/version: v1\.\d+\.\d+\S*/g, `version: ${version}`);
}

/** The flags with which `capd up` takes one of upstream's flavors, and its class, as they are. */
export function upstreamFlavor(flavor: string) {
  const files = [`cluster-template-${flavor}.yaml`, "clusterclass-quick-start.yaml"];
  return files.flatMap((name) => ["-f", join(LAB, "upstream/templates", name)]);
}
