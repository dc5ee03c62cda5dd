import { DEFAULT_GATEWAY } from "../api/names.js";
import { formatDuration } from "../base/duration.js";
import { keyOf } from "../base/objects.js";
import { hostPort } from "../base/text.js";
import type { Wait, ClusterView, Count, GroupView } from "../local/operations/index.js";
import { printJson, type Io } from "./io.js";

/** Lines whose cells are padded into columns. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const width = (index: number): number => Math.max(...rows.map((row) => row[index]?.length ?? 0));
  const widths = (rows[0] ?? []).map((_, index) => width(index));
  return rows.map((row) =>
    row
      .map((cell, index) => cell.padEnd(widths[index] ?? 0))
      .join("   ")
      .trimEnd(),
  );
}

export function oneLine(message: string): string {
  return message.replace(/\s*\n\s*(\* )?/g, " ");
}

const ratio = ({ ready, desired }: Count): string => `${ready}/${desired}`;

const stateOf = ({ state, kept }: ClusterView): string => (kept ? `${state},${kept}` : state);

function age(createdAt: string | undefined, now: number): string {
  if (!createdAt) return "";
  const ms = Math.max(1000, now - Date.parse(createdAt));
  const days = Math.floor(ms / 86_400_000);
  return days > 0 ? `${days}d` : (/^\d+[hms]/.exec(formatDuration(ms))?.[0] ?? "");
}

export function clusterTable(views: readonly ClusterView[], now: number): string {
  const rows = views.map((view) => [
    view.name,
    view.namespace,
    stateOf(view),
    view.version ?? "",
    ratio(view.controlPlanes),
    ratio(view.workers),
    age(view.createdAt, now),
  ]);
  return `${columns([["NAME", "NAMESPACE", "STATE", "VERSION", "CONTROL-PLANES", "WORKERS", "AGE"], ...rows]).join("\n")}\n`;
}

function waitLines(wait: Wait | undefined, indent: string): string[] {
  return wait
    ? `${wait.condition} (${wait.reason}): ${wait.message}`.split("\n").map((line) => indent + line)
    : [];
}

/** A cluster as a tree, with the reason for each wait beneath what waits. */
export function clusterTree(view: ClusterView): string {
  const groups = [
    { title: "Control plane", role: "control-plane", count: view.controlPlanes, branch: "├─ ", stem: "│  " },
    { title: "Workers", role: "worker", count: view.workers, branch: "└─ ", stem: "   " },
  ];
  const rows = columns(
    view.machines.map(({ name, state, address = "", simulated }) => [
      name,
      state,
      simulated ? "simulated" : address,
    ]),
  );
  const lines = [
    [`Cluster ${view.name}`, stateOf(view), view.version, view.endpoint].filter(Boolean).join("   "),
    ...waitLines(view.waitingFor, "│  "),
  ];
  for (const { title, role, count, branch, stem } of groups) {
    lines.push(`${branch}${title}   ${ratio(count)} ready`);
    const members = view.machines.filter((machine) => machine.role === role);
    for (const machine of members) {
      const last = machine === members.at(-1);
      lines.push(`${stem}${last ? "└─" : "├─"} ${rows[view.machines.indexOf(machine)]}`);
      lines.push(...waitLines(machine.waitingFor, `${stem}${last ? " " : "│"}    `));
    }
  }
  const { groups: all = [] } = view;
  // The line of the workers says all about a lone group of a fixed size.
  const plain = all.length < 2 && all.every((group) => groupNotes(group) === "");
  return `${lines.join("\n")}\n${plain ? "" : `\n${groupTable(all)}`}${waysIn(view)}`;
}

export function onHost(port: { hostIP: string; hostPort: number; protocol?: "UDP" }): string {
  return `${hostPort(port.hostIP, port.hostPort)}${port.protocol ? "/udp" : ""}`;
}

/** Its ports, registry, Services of type LoadBalancer and Gateways. */
function waysIn({ ports = [], registry, services = [], gateways = [] }: ClusterView): string {
  const titled = [
    ...services.map((each) => ({ ...each, title: `Service ${keyOf(each)}` })),
    ...gateways.map((each) => ({
      ...each,
      title: keyOf(each) === keyOf(DEFAULT_GATEWAY) ? "Ingress" : `Gateway ${keyOf(each)}`,
    })),
  ];
  const rows = [
    ...(registry ? [["Registry", registry, ""]] : []),
    ...ports.map((port) => [`Node port ${port.nodePort}`, onHost(port), ""]),
    ...titled.flatMap(({ title, address, ports: published = [] }) =>
      address
        ? published.map((port) => [title, onHost(port), hostPort(address, port.port)])
        : [[title, "none", "none"]],
    ),
  ];
  if (rows.length === 0) return "";
  const problems = titled.flatMap((each) => (each.problem ? `${keyOf(each)}: ${each.problem}` : []));
  return `\n${[...columns([["TO", "FROM THE HOST", "FROM CONTAINERS"], ...rows]), ...problems].join("\n")}\n`;
}

/** What sets a group apart: who sizes it, and its machines' shape. */
export function groupNotes({ autoscale, karpenter, simulated, spot, resources = {} }: GroupView): string {
  return [
    autoscale && `autoscaled ${autoscale.min} to ${autoscale.max}`,
    karpenter && "Karpenter's",
    simulated && "simulated",
    spot && "spot",
    ...Object.entries(resources).map(([name, quantity]) => `${name}=${quantity}`),
  ]
    .filter(Boolean)
    .join(", ");
}

export function groupTable(groups: readonly GroupView[]): string {
  const rows = groups.map((group) => [group.name, group.kind, ratio(group), groupNotes(group)]);
  return `${columns([["GROUP", "KIND", "READY", "NOTES"], ...rows]).join("\n")}\n`;
}

/** What a command that changes one cluster prints at its end. */
export function printCluster(io: Io, { output }: { output?: string }, views: readonly ClusterView[]): void {
  if (output === "json") printJson(io, views[0]);
  else io.stdout.write(clusterTable(views, Date.now()));
}
