import { isDeepStrictEqual } from "node:util";
import { containerNameOf } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { digest } from "../../base/text.js";
import { NODES, type Node } from "../../kube/builtins.js";
import { replaceTable, type Table } from "../../network/nftables.js";
import type { Container } from "../../runtime/types.js";
import { bootOf } from "../containers.js";
import type { Environment } from "../environment.js";
import type { Progress } from "../operations.js";
import type { Watch, WatchOptions } from "./watches.js";

export interface RunningNode {
  /** The Node's. */
  name: string;
  podRanges: readonly string[];
  container: Container;
  addresses: readonly string[];
}

const WATCHED: WatchOptions<Node> = {
  trim: ({ apiVersion, kind, metadata: { name, resourceVersion }, spec }) => ({
    apiVersion,
    kind,
    metadata: { name, resourceVersion },
    spec: { providerID: spec?.providerID, podCIDRs: spec?.podCIDRs },
  }),
  matters: (before, after) => !isDeepStrictEqual(before?.spec, after?.spec),
};

/** The Nodes whose containers run, by name. Undefined until they are known. */
export function runningNodes(env: Environment, watch: Watch): RunningNode[] | undefined {
  return watch
    .informer(NODES, WATCHED)
    ?.list()
    .flatMap(({ metadata: { name }, spec }) => {
      const container = env.inventory.get(containerNameOf(spec?.providerID) ?? "");
      if (container?.state !== "running") return [];
      const addresses = Object.values(container.addresses).filter(Boolean);
      return [{ name, podRanges: spec?.podCIDRs ?? [], container, addresses }];
    })
    .toSorted((a, b) => a.name.localeCompare(b.name));
}

/** Undefined once the node's present boot has these chains in the table. */
export function ensureTable(
  { runtime }: Environment,
  { operations, life }: Watch,
  { name, container }: RunningNode,
  table: Table,
  chains: string,
): Progress | undefined {
  const task = {
    name: table.name,
    input: digest([bootOf(container), chains]),
    work: (ctx: Context) => replaceTable(runtime, container.name, table, chains, ctx),
  };
  return operations.ensure(name, task, life);
}
