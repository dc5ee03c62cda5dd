import { parseDuration } from "../base/duration.js";
import { isQualifiedName } from "../base/objects.js";
import { parseQuantity } from "../base/quantity.js";
import type { NodeSettings } from "./kinds.js";
import { sizeOf } from "./size.js";

/** The rules for a node's size, its being simulated, and its faults. Each line begins with the field. */

/** Below this, systemd, containerd and the kubelet do not get through a join. It also catches `2G` written as `2`. */
const LEAST = { real: { cpu: 0.1, memory: 256 * 2 ** 20 }, simulated: { cpu: 0.001, memory: 2 ** 20 } };
const EXAMPLE = { cpu: "2 or 500m", memory: "2Gi" };

function resourceFault(name: string, quantity: string | number, simulated: boolean): string | undefined {
  const [value, given] = [parseQuantity(quantity), JSON.stringify(quantity)];
  if (name === "cpu" || name === "memory") {
    if (value === undefined || value > Number.MAX_SAFE_INTEGER / 1000 ** Number(name === "cpu"))
      return `${given} is not a quantity such as ${EXAMPLE[name]}`;
    const least = LEAST[simulated ? "simulated" : "real"][name];
    const shown = name === "cpu" ? `${least * 1000}m` : `${least / 2 ** 20}Mi`;
    return value < least
      ? `${given} is too little: give at least ${shown}, such as ${EXAMPLE[name]}`
      : undefined;
  }
  if (!isQualifiedName(name) || !name.includes("/") || /(^|\.)kubernetes\.io\//.test(name))
    return "is no resource that can be set: use cpu, memory, or a name with a domain, such as nvidia.com/gpu";
  return Number.isSafeInteger(value) && Number(value) >= 0 ? undefined : `${given} is not a whole number`;
}

function delayFaults({ faults = {} }: NodeSettings): string[] {
  return (["slowProvisioning", "slowDeletion", "lateGPU"] as const).flatMap((name) => {
    const delay = faults[name]?.delay;
    return delay !== undefined && parseDuration(delay) === undefined
      ? [`faults.${name}.delay: ${JSON.stringify(delay)} is not a duration such as 90s or 5m`]
      : [];
  });
}

export function traitFaults(settings: NodeSettings): string[] {
  const { resources = {}, simulated = false, simulatedTaint, faults } = settings;
  const lines = Object.entries(resources).flatMap(([name, quantity]) => {
    const fault = resourceFault(name, quantity, simulated);
    return fault ? [`resources[${JSON.stringify(name)}]: ${fault}`] : [];
  });
  if (simulated && settings.ports?.length)
    lines.push("ports: a simulated machine has nothing to publish: remove one or the other");
  if (!simulated && simulatedTaint !== undefined)
    lines.push("simulatedTaint: means nothing without simulated: remove it, or set simulated to true");
  if (faults?.lateGPU && Object.keys(sizeOf(settings).extended).length === 0)
    lines.push(
      "faults.lateGPU: has nothing to delay: add an extended resource such as nvidia.com/gpu to resources",
    );
  return [...lines, ...delayFaults(settings)];
}
