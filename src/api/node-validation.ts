import { parseDuration } from "../base/duration.js";
import { isDnsName, isQualifiedName } from "../base/objects.js";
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
  return (
    ["slowProvisioning", "slowDeletion", "lateGPU", "lateDevices", "vanishingDevices"] as const
  ).flatMap((name) => {
    const delay = faults[name]?.delay;
    return delay !== undefined && parseDuration(delay) === undefined
      ? [`faults.${name}.delay: ${JSON.stringify(delay)} is not a duration such as 90s or 5m`]
      : [];
  });
}

/** With the `type` that every device has, a ResourceSlice takes 32. */
const MOST_ATTRIBUTES = 31;

export function deviceFaults({ devices, faults }: NodeSettings): string[] {
  if (!devices) {
    return (["lateDevices", "vanishingDevices"] as const).flatMap((name) =>
      faults?.[name] ? `faults.${name}: has no devices to act on: add some` : [],
    );
  }
  const { driver, attributes = {} } = devices;
  const lines = Object.entries(attributes).flatMap(([name, value]) => {
    const field = `devices.attributes[${JSON.stringify(name)}]`;
    if (!/^[A-Za-z_]\w{0,31}$/.test(name))
      return `${field}: is no name: use at most 32 letters, digits and '_'`;
    return Buffer.byteLength(String(value)) > 64 ? `${field}: is longer than 64 bytes` : [];
  });
  if (!isDnsName(driver) || driver.length > 63)
    lines.push(`devices.driver: ${JSON.stringify(driver)} is not a name such as gpu.example.com`);
  if (Object.keys(attributes).length > MOST_ATTRIBUTES)
    lines.push(`devices.attributes: has more than ${MOST_ATTRIBUTES}: leave some out`);
  return lines;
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
  return [...lines, ...deviceFaults(settings), ...delayFaults(settings)];
}
