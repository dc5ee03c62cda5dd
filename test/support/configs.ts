import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { readConfig } from "../../src/local/spec/config-file.js";
import { combine, requestOf } from "../../src/local/spec/check.js";
import { scratch } from "./context.js";

export const KIND = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n";

/** What `capd up --config` makes of this text, with these flags. */
export async function requestFor(text: string | Buffer, flags = {}, directory = scratch()) {
  writeFileSync(join(directory, "config.yaml"), text);
  return requestOf(combine(await readConfig(join(directory, "config.yaml"), undefined, flags), flags));
}
