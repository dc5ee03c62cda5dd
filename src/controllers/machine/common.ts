import type { InfraMachine } from "../../api/kinds.js";
import { FINALIZER, OURS } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { resourceOf } from "../../base/objects.js";
import { claim, lifecycleOf, skipOf, type Lifecycle } from "../objects.js";
import { dataSecretOf, failureDomainOf, type MachineScope } from "./scope.js";

/** What is observed of a machine, and written to it, whether it has a container or is simulated. */

export interface ObservedMachine extends Lifecycle {
  /** Its infra cluster has an id. */
  clusterHasId: boolean;
  hasProviderId: boolean;
  hasBootstrapData: boolean;
  /** The deadline of its interruption, unless the machine is to be left alone. */
  interruptAt?: string;
  /** That deadline has come: the machine goes, however far its drain has got. */
  terminated: boolean;
}

export function observeMachine(scope: MachineScope, ctx: Context): ObservedMachine {
  const { deadlines, key, infraMachine, machine, cluster, identity } = scope;
  const { annotations = {} } = infraMachine.metadata;
  const lifecycle = lifecycleOf(infraMachine, cluster, FINALIZER.machine, Boolean(machine && cluster));
  const deadline = Date.parse(annotations[OURS.interruptAt] ?? "");
  const interrupted = !skipOf(lifecycle) && !Number.isNaN(deadline);
  return {
    ...lifecycle,
    clusterHasId: identity !== undefined,
    hasProviderId: infraMachine.spec?.providerID !== undefined,
    hasBootstrapData: dataSecretOf(scope) !== undefined,
    interruptAt: interrupted ? annotations[OURS.interruptAt] : undefined,
    terminated: interrupted && deadlines.passed(key, deadline, ctx),
  };
}

export function claimMachine(scope: MachineScope, ctx: Context, providerID?: string): Promise<void> {
  const { env, ordinals, infraMachine, machine, identity } = scope;
  const id = infraMachine.metadata.annotations?.[OURS.id] ?? identity?.id ?? "";
  const ordinal =
    machineSettings(infraMachine.spec).faults && machine && ordinals.assign(infraMachine, machine);
  return claim(env, infraMachine, { finalizer: FINALIZER.machine, id, ordinal, providerID }, ctx);
}

export async function setProviderId(
  { env, infraMachine }: MachineScope,
  providerID: string,
  ctx: Context,
): Promise<void> {
  await env.client.patch(resourceOf(infraMachine), infraMachine, { spec: { providerID } }, ctx);
}

/** The status of a machine that is up under this host name, apart from its conditions. */
export function statusFields(
  scope: MachineScope,
  hostname: string,
  ips: string[] = [],
): InfraMachine["status"] {
  const { spec } = scope.infraMachine;
  const addresses = ips.flatMap((address) =>
    (["InternalIP", "ExternalIP"] as const).map((type) => ({ type, address })),
  );
  return {
    addresses: [{ type: "Hostname", address: hostname }, ...addresses],
    failureDomain: failureDomainOf(scope),
    interruptible: machineSettings(spec).interruptible,
    initialization: spec?.providerID ? { provisioned: true } : undefined,
  };
}
