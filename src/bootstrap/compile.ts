import { gunzipSync } from "node:zlib";
import { CapdError, hasCode } from "../base/errors.js";
import { parseCloudConfig } from "./cloud-config.js";
import { renderJinja } from "./jinja.js";
import { adaptKubeadm } from "./kubeadm.js";
import type { BootstrapPlan, NodeFacts } from "./plan.js";

/** The keys `format` and `value` of a Machine's bootstrap Secret. */
export interface BootstrapData {
  format?: string;
  value: Buffer;
}

/** Rejects with `InvalidBootstrapData`, whose message quotes nothing of the data. */
export function compilePlan({ format, value }: BootstrapData, node: NodeFacts): BootstrapPlan {
  try {
    if (format && format !== "cloud-config") {
      throw new CapdError("InvalidInput", `its format is ${format}, and only cloud-config is supported`);
    }
    const rendered = renderJinja(unzipped(value).toString(), node);
    const plan = parseCloudConfig(rendered.text);
    const unknown = rendered.unknown.map(
      (name) => `The placeholder {{ ${name} }} is not known, and stays as written.`,
    );
    return {
      ...plan,
      files: plan.files.map((file) => adaptKubeadm(file, node)),
      skipped: [...plan.skipped, ...unknown],
    };
  } catch (error) {
    if (!hasCode(error, "InvalidInput")) throw error;
    throw new CapdError("InvalidBootstrapData", `the bootstrap data cannot be used: ${error.message}`, {
      remedy: "Correct the bootstrap configuration, then replace this Machine.",
      retryable: false,
    });
  }
}

function unzipped(value: Buffer): Buffer {
  if (value[0] !== 0x1f || value[1] !== 0x8b) return value;
  try {
    return gunzipSync(value);
  } catch {
    throw new CapdError("InvalidInput", "its gzip compression is damaged");
  }
}
