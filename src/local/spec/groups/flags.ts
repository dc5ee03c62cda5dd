import { GPU_LABEL, OURS } from "../../../api/names.js";
import { parseDuration } from "../../../base/duration.js";
import { CapdError } from "../../../base/errors.js";
import { isDnsName, isLabelValue, isQualifiedName } from "../../../base/objects.js";
import { formatBytes, formatCores, parseQuantity } from "../../../base/quantity.js";
import { GROUP_LABEL, INTERRUPTIBLE_LABEL } from "../../view/group-labels.js";
import { routeOf } from "./node-labels.js";
import type { ShapeChange, TaintChange } from "./shape.js";

/** A change of shape as the user wrote it. */
export interface ShapeFlags extends Pick<ShapeChange, "simulated" | "simulatedTaint" | "spot" | "gpus"> {
  cpu?: string;
  memory?: string;
  /** `DRIVER=COUNT`, or `none`. */
  devices?: string;
  deviceAttribute?: readonly string[];
  label?: readonly string[];
  taint?: readonly string[];
  fault?: readonly string[];
}

export function parseShapeFlags(flags: ShapeFlags): ShapeChange {
  const {
    simulated,
    simulatedTaint,
    spot,
    gpus,
    cpu,
    memory,
    devices,
    deviceAttribute,
    label,
    taint,
    fault,
  } = flags;
  return {
    simulated,
    simulatedTaint,
    spot,
    gpus,
    cpu: cpu === undefined ? undefined : parseSize("cpu", cpu),
    memory: memory === undefined ? undefined : parseSize("memory", memory),
    devices: devices === undefined ? undefined : parseDevices(devices),
    deviceAttributes: deviceAttribute && Object.fromEntries(deviceAttribute.map(parseAttribute)),
    labels: label && Object.fromEntries(label.map(parseLabel)),
    taints: taint?.map(parseTaint),
    faults: fault && Object.fromEntries(fault.flatMap(parseFault)),
  };
}

function wrong(flag: string, text: string, problem: string, remedy: string): CapdError {
  return new CapdError("Usage", `--${flag} ${JSON.stringify(text)} ${problem}`, { remedy });
}

const SIZES = {
  cpu: { least: 0.01, most: 1e6, format: formatCores, examples: "2 or 500m" },
  memory: { least: 2 ** 24, most: 2 ** 50, format: formatBytes, examples: "2Gi or 512Mi" },
};

function parseSize(flag: keyof typeof SIZES, text: string): string | null {
  if (text === "none") return null;
  const { least, most, format, examples } = SIZES[flag];
  const amount = parseQuantity(text) ?? 0;
  if (amount >= least && amount <= most) return format(amount);
  const problem = `is not a size from ${format(least)} to ${format(most)}`;
  throw wrong(flag, text, problem, `Give one such as ${examples}, or none to take it back.`);
}

/** What one ResourceSlice holds. */
const MOST_DEVICES = 128;

function parseDevices(text: string): ShapeChange["devices"] {
  if (text === "none") return null;
  const [, driver = "", digits = "1"] = /^([^=]{1,63})(?:=(\d+))?$/.exec(text) ?? [];
  const count = Number(digits);
  if (isDnsName(driver) && driver.includes(".") && count >= 1 && count <= MOST_DEVICES)
    return { driver, count };
  const remedy = `Give DRIVER=COUNT, such as gpu.example.com=2, with at most ${MOST_DEVICES}, or none to take them back.`;
  throw wrong("devices", text, "names no devices", remedy);
}

function parseAttribute(text: string): [string, string | number | null] {
  const [, key, value] = /^([A-Za-z_]\w{0,31})(?:=(.{0,64})|-)$/s.exec(text) ?? [];
  if (key && /^(0|-?[1-9]\d{0,14})$/.test(value ?? "")) return [key, Number(value)];
  if (key) return [key, value?.replace(/^(true|false)$/i, (word) => word.toLowerCase()) ?? null];
  const remedy =
    "Give KEY=VALUE, or KEY- to remove it. A key has at most 32 letters, digits and '_', and a value at most 64 characters.";
  throw wrong("device-attribute", text, "is not an attribute", remedy);
}

const WORD_RULE = "Keys and values have at most 63 letters, digits, '-', '_' and '.'.";
const SET_BY: ReadonlyMap<string, string> = new Map([
  [GROUP_LABEL, "--group"],
  [OURS.simulated, "--simulated"],
  [GPU_LABEL, "--gpus"],
  [INTERRUPTIBLE_LABEL, "--spot"],
]);

/** The key of `KEY-`, which is how kubectl takes a label or a taint off. */
function removedKey(text: string): string | undefined {
  return text.endsWith("-") && isQualifiedName(text.slice(0, -1)) ? text.slice(0, -1) : undefined;
}

function parseLabel(text: string): [string, string | null] {
  const removed = removedKey(text);
  const [, key = removed ?? "", value = ""] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  if (!isQualifiedName(key) || !isLabelValue(value))
    throw wrong("label", text, "is not a label", `Give KEY=VALUE, or KEY- to remove it. ${WORD_RULE}`);
  if (SET_BY.has(key)) throw wrong("label", text, "is capd's to set", `It follows from ${SET_BY.get(key)}.`);
  if (!routeOf(key)) {
    const remedy =
      "Use a domain of your own, or node.kubernetes.io, node-role.kubernetes.io or node-restriction.kubernetes.io.";
    throw wrong("label", text, "is reserved for Kubernetes itself", remedy);
  }
  return [key, removed ? null : value];
}

function parseTaint(text: string): TaintChange {
  const removed = removedKey(text);
  const [, key = removed ?? "", value = "", effect] =
    /^([^=:]*)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(text) ?? [];
  if (!isQualifiedName(key) || !isLabelValue(value)) {
    const remedy = `Give KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute, or KEY- to remove it. ${WORD_RULE}`;
    throw wrong("taint", text, "is not a taint", remedy);
  }
  if (key === OURS.simulated)
    throw wrong("taint", text, "is capd's to set", "Use --simulated-taint or --no-simulated-taint.");
  return effect ? { key, ...(value && { value }), effect } : { key };
}

const FAULTS = [
  { name: "slow-provisioning", field: "slowProvisioning", takes: "=DURATION" },
  { name: "out-of-capacity", field: "outOfCapacity", takes: "=N" },
  { name: "failed-bootstrap", field: "failedBootstrap", takes: "" },
  { name: "never-joins", field: "neverJoins", takes: "" },
  { name: "slow-deletion", field: "slowDeletion", takes: "=DURATION" },
  { name: "late-gpu", field: "lateGPU", takes: "=DURATION" },
  { name: "late-devices", field: "lateDevices", takes: "=DURATION" },
  { name: "vanishing-devices", field: "vanishingDevices", takes: "=DURATION" },
] as const;

export const FAULT_FORMS = FAULTS.map(({ name, takes }) => name + takes).join(", ");

function parseFault(text: string): [string, unknown][] {
  if (text === "none") return ["seed", ...FAULTS.map(({ field }) => field)].map((field) => [field, null]);
  if (/^seed=.{1,256}$/.test(text)) return [["seed", text.slice("seed=".length)]];
  const removed = FAULTS.find(({ name }) => text === `${name}-`);
  if (removed) return [[removed.field, null]];

  const [, name, value, percent] = /^([a-z-]+)(?:=([^:]{1,64}))?(?::(100|\d\d?)%)?$/.exec(text) ?? [];
  const fault = FAULTS.find((each) => each.name === name);
  const fields = {
    "": value === undefined && {},
    "=N": /^\d{1,9}$/.test(value ?? "") && { above: Number(value) },
    "=DURATION": parseDuration(value ?? "") !== undefined && { delay: value },
  }[fault?.takes ?? ""];
  if (fault && fields) return [[fault.field, { ...fields, ...(percent && { percent: Number(percent) }) }]];
  const remedy = `Give one of ${FAULT_FORMS}, each with an optional chance such as :50%. There are also seed=TEXT, NAME- to remove one, and none.`;
  throw wrong("fault", text, "is not a fault", remedy);
}
