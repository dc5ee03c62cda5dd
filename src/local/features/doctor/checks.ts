import { hasCode } from "../../../base/errors.js";
import { plural } from "../../../base/text.js";
import { overlap } from "../../../runtime/subnets.js";
import type { EngineInfo, Network } from "../../../runtime/types.js";
import { SERVICE_RANGE, WIDE_POD_RANGE } from "../../spec/defaults.js";
import { checkRootless } from "../../host/engine.js";
import type { HostFacts, Route } from "./host.js";

/** `capd doctor -o json` prints it, so fields may be added but never changed. */
export interface Finding {
  check:
    | "engine"
    | "containers"
    | "cgroups"
    | "inotify"
    | "files"
    | "memory"
    | "disk"
    | "subnets"
    | "dns"
    | "providers";
  /** With a `failure` no cluster comes up, and with a `warning` one may not. */
  status: "ok" | "warning" | "failure";
  message: string;
  fix?: string;
}

/** What is about to be made. */
export interface Demand {
  plane: boolean;
  controlPlanes: number;
  workers: number;
  /** Those that run already. */
  otherNodes: number;
}

export interface Situation {
  engine: EngineInfo;
  host: HostFacts;
  demand: Demand;
  /** The one that capd's containers join, if it is there. */
  network?: Network;
  routes: readonly Route[];
  /** Those that the user has chosen for the cluster's Pods and Services. */
  ranges?: { pods?: readonly string[]; services?: readonly string[] };
}

const GIB = 2 ** 30;
/** Measured on idle nodes, and rounded up. */
const MEMORY = { plane: GIB, controlPlane: 0.8 * GIB, worker: 0.3 * GIB };
/** Estimates. */
const EACH_NODE = { inotifyInstances: 32, inotifyWatches: 8192, diskBytes: 1.5 * GIB };
const OPEN_FILES = 16_384;

const gib = (bytes: number): string => `${(bytes / GIB).toFixed(1)} GiB`;
const newNodes = ({ controlPlanes, workers }: Demand): number => controlPlanes + workers;

function verdict(check: Finding["check"], enough: boolean, has: string, needs: string, fix: string): Finding {
  return enough
    ? { check, status: "ok", message: has }
    : { check, status: "warning", message: `${has}; ${needs}`, fix };
}

function maturity({ engine }: Situation): Finding | undefined {
  if (!engine.untested) return undefined;
  return {
    check: "engine",
    status: "warning",
    message: `capd's tests have run no cluster on an engine like ${engine.description}`,
    fix: "If none comes up, use one that docs/cli.md lists as tested.",
  };
}

/** A node's entrypoint rewrites the resolver's rules through iptables, and then relies on that. */
function dns({ engine }: Situation): Finding | undefined {
  if (!engine.nftables) return undefined;
  return {
    check: "dns",
    status: "warning",
    message:
      "the engine's firewall back end is nftables, under which nodes may resolve no name, and so pull no image",
    fix: 'Set "firewall-backend" to "iptables" in the engine\'s daemon.json, and restart it.',
  };
}

function cgroups({ engine }: Situation): Finding | undefined {
  if (!engine.cgroups) return undefined;
  try {
    checkRootless(engine);
  } catch (error) {
    if (!hasCode(error, "EngineIncompatible")) throw error;
    return { check: "cgroups", status: "failure", message: error.message, fix: error.remedy };
  }
  const { version, controllers } = engine.cgroups;
  const missing = ["cpu", "memory", "pids"].filter((name) => !controllers.includes(name));
  const fix =
    "Turn them on at the kernel's command line, as in `cgroup_enable=memory`, and restart the host.";
  return verdict(
    "cgroups",
    missing.length === 0,
    `cgroup v${version}`,
    `a kubelet also needs ${missing.join(", ")}`,
    fix,
  );
}

function inotify({ host: { inotifyInstances, inotifyWatches }, demand }: Situation): Finding | undefined {
  if (!inotifyInstances || !inotifyWatches) return undefined;
  const nodes = newNodes(demand) + demand.otherNodes;
  const [instances, watches] = [nodes * EACH_NODE.inotifyInstances, nodes * EACH_NODE.inotifyWatches];
  const raised = `fs.inotify.max_user_instances=${Math.max(512, instances, inotifyInstances)} fs.inotify.max_user_watches=${Math.max(524_288, watches, inotifyWatches)}`;
  return verdict(
    "inotify",
    inotifyInstances >= instances && inotifyWatches >= watches,
    `${inotifyInstances} inotify instances and ${inotifyWatches} watches`,
    `${plural(nodes, "node")} may need ${instances} and ${watches}`,
    `On the engine's host, run \`sudo sysctl ${raised}\`, and put both in /etc/sysctl.d to keep them.`,
  );
}

function files({ host: { openFiles } }: Situation): Finding | undefined {
  if (!openFiles) return undefined;
  const fix =
    "Raise LimitNOFILE of the engine's service, and any `nofile` among its default ulimits, then restart it.";
  return verdict(
    "files",
    openFiles >= OPEN_FILES,
    `${openFiles} open files for a container`,
    `a node needs ${OPEN_FILES}`,
    fix,
  );
}

function memory({ engine, host, demand }: Situation): Finding {
  const freeBytes = engine.hosts ? undefined : host.freeMemoryBytes;
  const free = freeBytes ?? engine.memoryBytes * (engine.hosts?.count ?? 1);
  const needed =
    Number(demand.plane) * MEMORY.plane +
    demand.controlPlanes * MEMORY.controlPlane +
    demand.workers * MEMORY.worker;
  return verdict(
    "memory",
    free >= needed,
    `${gib(free)} of memory ${freeBytes ? "free" : "in all"}`,
    `${plural(newNodes(demand), "node")}${demand.plane ? " and the management plane" : ""} would take ${gib(needed)}`,
    "Stop what you do not need (`capd stop`), ask for fewer nodes, or give the engine's virtual machine more.",
  );
}

function disk({ host: { freeDiskBytes }, demand }: Situation): Finding | undefined {
  if (freeDiskBytes === undefined) return undefined;
  const needed = newNodes(demand) * EACH_NODE.diskBytes;
  return verdict(
    "disk",
    freeDiskBytes >= needed,
    `${gib(freeDiskBytes)} of disk free for the engine`,
    `${plural(newNodes(demand), "node")} would take ${gib(needed)}`,
    "Remove images that you do not need, and see what `capd prune` lists.",
  );
}

/** In a host cluster, `up` itself keeps out of the ranges that are taken. */
function subnets({ engine, network, routes, ranges: chosen }: Situation): Finding | undefined {
  if (engine.hosts) return undefined;
  const check = "subnets";
  const own = network?.subnets.find(({ cidr }) => !cidr.includes(":"))?.cidr;
  // A VPN replaces the default route by two halves. The network's own route is that of its bridge.
  const bridge = routes.find(({ cidr }) => cidr === own);
  const others = routes.filter((route) => route !== bridge && Number(route.cidr.split("/")[1]) > 1);
  const { pods = [WIDE_POD_RANGE], services = [SERVICE_RANGE] } = chosen ?? {};
  const used = [...pods, ...services];
  const clash =
    own && [...(chosen?.pods ?? []), ...(chosen?.services ?? [])].find((cidr) => overlap(cidr, own));
  if (clash) {
    const message = `the cluster's range ${clash} overlaps ${own}, in which its nodes have their addresses`;
    return { check, status: "warning", message, fix: "Give the cluster a range outside that one." };
  }
  const ranges = used.map((cidr) => ({ cidr, what: "a range of `capd up`'s clusters" }));
  const routed = others.map(({ cidr, device }) => ({
    cidr,
    what: `which this machine reaches through ${device}`,
  }));
  const taken = own && [...routed, ...ranges].find(({ cidr }) => overlap(cidr, own));
  if (taken) {
    const fix =
      "Run `capd down --all`, and give the engine address pools that are free. capd then makes its network anew.";
    return {
      check,
      status: "warning",
      message: `the network ${network.name} has ${own}, which overlaps ${taken.cidr}, ${taken.what}`,
      fix,
    };
  }
  const hidden = routed.find((route) => ranges.some(({ cidr }) => overlap(cidr, route.cidr)));
  if (!hidden) return { check, status: "ok", message: "no address range is used twice" };
  const message = `Pods cannot reach all of ${hidden.cidr}, ${hidden.what}, since clusters use ${used.join(" and ")}`;
  return {
    check,
    status: "warning",
    message,
    fix: "If they need to, give other ranges in spec.clusterNetwork, with `capd up -f`.",
  };
}

/** A check whose facts are not known is left out. */
export function examine(situation: Situation): Finding[] {
  return [maturity, cgroups, inotify, files, memory, disk, subnets, dns].flatMap(
    (check) => check(situation) ?? [],
  );
}
