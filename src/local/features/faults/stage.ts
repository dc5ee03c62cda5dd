import type { Cluster } from "../../../api/core.js";
import type { InfraMachine } from "../../../api/kinds.js";
import { containerNameOf, FAULT_CONDITION, OURS, type LiveFault } from "../../../api/names.js";
import { machineSettings } from "../../../api/settings.js";
import { uninterruptible, type Context } from "../../../base/context.js";
import { formatDuration } from "../../../base/duration.js";
import { CapdError, hasCode, ignoring } from "../../../base/errors.js";
import { anyVersion, isDeleting, resourceOf } from "../../../base/objects.js";
import { watchUntil, type Pending } from "../../../base/watch.js";
import { KubeClient } from "../../../kube/client.js";
import { conditionOf } from "../../../kube/conditions.js";
import { changeCluster } from "../../plane/change.js";
import { infraMachineOf, machinesOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { clusterChanges, type ClusterObjects } from "../../wait/changes.js";

export type FaultAction = LiveFault | "heal" | "interrupt";

export interface FaultRequest {
  action: FaultAction;
  /** The name of its Machine, its Node or its container. */
  machine: string;
  /** From now until an interrupted machine goes. */
  noticeMs: number;
  /** Zero does not wait. */
  waitMs: number;
}

/** `-o json` prints it. */
export interface FaultResult {
  machine: string;
  /** The reason of its condition, or `Pending` if we did not wait. */
  state: string;
  /** When an interrupted machine goes at the latest. */
  deadline?: string;
}

export const REASON = {
  stop: "Stopped",
  freeze: "Frozen",
  cut: "CutOff",
  heal: "Healed",
  interrupt: "Interrupted",
};

/** A condition does not say which annotation it answers, so a failure from before ours has to last. */
const FAILURE_GRACE_MS = 3000;

const SHOWN_NAMES = 10;

/** Annotates the machine and waits until the provider has acted. A fault that it cannot apply is taken back. */
export async function stageFault(
  client: KubeClient,
  cluster: Cluster,
  request: FaultRequest,
  ctx: Context,
): Promise<FaultResult> {
  const annotate = async (latest: Cluster, objects: PlaneObjects): Promise<Staged> => {
    const { name, infraMachine: before } = findMachine(objects, latest, request.machine);
    check(latest, name, before, request.action);
    const annotations = annotationsFor(before, request, ctx.clock.now());
    return {
      name,
      before,
      after: await client.patch(resourceOf(before), before, { metadata: { annotations } }, ctx),
    };
  };
  const staged = await changeCluster(client, cluster, annotate, ctx);
  const { name: machine, before, after } = staged;
  const deadline = after.metadata.annotations?.[OURS.interruptAt];
  if (request.waitMs === 0) return { machine, state: "Pending", deadline };
  try {
    await awaitCondition(client, cluster, staged, request, ctx);
    return { machine, state: REASON[request.action], deadline };
  } catch (error) {
    if (!hasCode(error, "CommandFailed") || request.action === "heal") throw error;
    const annotations = { [OURS.fault]: before.metadata.annotations?.[OURS.fault] ?? null };
    await client
      .patch(resourceOf(after), anyVersion(after), { metadata: { annotations } }, uninterruptible(ctx))
      .catch(ignoring("NotFound"));
    throw error;
  }
}

interface Staged {
  /** The Machine's. */
  name: string;
  before: InfraMachine;
  after: InfraMachine;
}

function findMachine(
  objects: PlaneObjects,
  cluster: Cluster,
  wanted: string,
): { name: string; infraMachine: InfraMachine } {
  const all = machinesOf(objects, cluster).flatMap((machine) => {
    const infraMachine = infraMachineOf(objects, machine);
    const aliases = [machine.status?.nodeRef?.name, containerNameOf(infraMachine?.spec?.providerID)];
    return infraMachine ? [{ name: machine.metadata.name, aliases, infraMachine }] : [];
  });
  const found =
    all.find(({ name }) => name === wanted) ?? all.find(({ aliases }) => aliases.includes(wanted));
  if (found) return found;
  const names = all.map(({ name }) => name);
  throw new CapdError("NotFound", `the cluster ${cluster.metadata.name} has no machine ${wanted}`, {
    remedy:
      names.length > 0 && names.length <= SHOWN_NAMES
        ? `Its machines are: ${names.join(", ")}.`
        : `\`capd status ${cluster.metadata.name}\` lists its machines.`,
  });
}

function check(cluster: Cluster, name: string, infraMachine: InfraMachine, action: FaultAction): void {
  const refuse = (problem: string, remedy: string): never => {
    throw new CapdError("InvalidInput", `the machine ${name} ${problem}`, { remedy });
  };
  const deadline = infraMachine.metadata.annotations?.[OURS.interruptAt];
  if (cluster.spec?.paused) refuse("is in a paused cluster", "Set the Cluster's spec.paused to false first.");
  if (action === "interrupt") {
    if (!machineSettings(infraMachine.spec).interruptible)
      refuse("is not a spot machine", "Add a group of those with `capd scale --group NAME --spot`.");
  } else if (deadline) {
    refuse(`has been interrupted, and goes at ${deadline}`, "That cannot be undone. Choose another machine.");
  } else if (isDeleting(infraMachine)) {
    refuse("is being removed", "Choose another machine.");
  } else if (!infraMachine.spec?.providerID && action !== "heal") {
    refuse("has not been made yet", `\`capd status ${cluster.metadata.name}\` shows what it waits for.`);
  }
}

function annotationsFor({ metadata }: InfraMachine, { action, noticeMs }: FaultRequest, now: number): object {
  if (action !== "interrupt") return { [OURS.fault]: action === "heal" ? null : action };
  // A second notice may bring the end nearer, and never puts it off.
  const given = Date.parse(metadata.annotations?.[OURS.interruptAt] ?? "") || Infinity;
  const deadline = Math.min(given, Math.ceil((now + noticeMs) / 1000) * 1000);
  return { [OURS.interruptAt]: new Date(deadline).toISOString().replace(/\.\d+Z$/, "Z") };
}

async function awaitCondition(
  client: KubeClient,
  cluster: Cluster,
  { name, before, after }: Staged,
  { action, waitMs: timeoutMs }: FaultRequest,
  ctx: Context,
): Promise<void> {
  const grace = conditionOf(before, FAULT_CONDITION)?.reason === "Failed" ? FAILURE_GRACE_MS : 0;
  let message = "";
  const check = ({ objects }: ClusterObjects): Pending[] => {
    const infraMachine = objects.find(
      (object): object is InfraMachine => object.metadata.uid === after.metadata.uid,
    );
    // One with nothing to drain may be gone before we look.
    if (!infraMachine && action === "interrupt") return [];
    if (!infraMachine)
      throw new CapdError("NotFound", `the machine ${name} was deleted meanwhile`, {
        remedy: "Choose another machine.",
      });
    const { reason = REASON.heal, message: told = "" } = conditionOf(infraMachine, FAULT_CONDITION) ?? {};
    message = told;
    if (reason === REASON[action]) return [];
    return [{ key: reason, graceMs: reason === "Failed" && action !== "interrupt" ? grace : undefined }];
  };
  const error = (_: unknown, stuck: boolean): Error => {
    if (stuck) return new CapdError("CommandFailed", `cannot ${action} the machine ${name}: ${message}`);
    const problem = `the machine ${name} is not ${REASON[action]} after ${formatDuration(timeoutMs)}`;
    return new CapdError("Timeout", message ? `${problem}: ${message}` : problem, {
      remedy: `The request stands: \`capd status ${cluster.metadata.name}\` shows when it takes effect.`,
    });
  };
  await watchUntil(clusterChanges(client, cluster, ctx), { timeoutMs, check, error }, ctx);
}
