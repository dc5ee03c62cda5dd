import { CapdError, hasCode } from "../base/errors.js";
import { parseCloudConfig } from "./cloud-config.js";
import { invalid, limitedGunzip } from "./decode.js";
import { parseIgnition } from "./ignition.js";
import { renderJinja } from "./jinja.js";
import { adaptKubeadm } from "./kubeadm.js";
import type { BootstrapPlan, NodeFacts } from "./plan.js";
import { adaptRke2 } from "./rke2.js";

/** The keys `format` and `value` of a Machine's bootstrap Secret. */
export interface BootstrapData {
  format?: string;
  value: Buffer;
}

/** Rejects with `InvalidBootstrapData`, whose message quotes nothing of the data. */
export function compilePlan(data: BootstrapData, node: NodeFacts): BootstrapPlan {
  try {
    const plan = parse(data, node);
    return adaptRke2({ ...plan, files: plan.files.flatMap((file) => adaptKubeadm(file, node)) });
  } catch (error) {
    if (!hasCode(error, "InvalidInput")) throw error;
    throw new CapdError("InvalidBootstrapData", `the bootstrap data cannot be used: ${error.message}`, {
      remedy: "Correct the bootstrap configuration, then replace this Machine.",
      retryable: false,
    });
  }
}

function parse({ format, value }: BootstrapData, node: NodeFacts): BootstrapPlan {
  if (format && format !== "cloud-config" && format !== "ignition") {
    throw invalid("its format", `is ${format}, and only cloud-config and ignition are supported`);
  }
  const gunzip = limitedGunzip();
  const text = (value[0] === 0x1f && value[1] === 0x8b ? gunzip(value, "it") : value).toString();
  // Ignition in a Secret that names no format would pass as a cloud-config with nothing to do.
  const isIgnition = format ? format === "ignition" : /^\s*\{/.test(text) && /"ignition"\s*:/.test(text);
  if (isIgnition) return parseIgnition(text, gunzip);

  const rendered = renderJinja(text, node);
  const plan = parseCloudConfig(rendered.text, gunzip);
  const unknown = rendered.unknown.map(
    (name) => `The placeholder {{ ${name} }} is not known, and stays as written.`,
  );
  const unevaluated = rendered.unevaluated.map(
    (name) =>
      `The Jinja that uses ${name} is not evaluated, and stays as written. Only plain placeholders are filled in.`,
  );
  return { ...plan, skipped: [...plan.skipped, ...unknown, ...unevaluated] };
}
