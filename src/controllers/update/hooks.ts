import { isUpdating, updatesInPlace } from "../../api/cluster-facts.js";
import {
  CLUSTERS,
  KUBEADM_CONFIG_TEMPLATES,
  KUBEADM_CONFIGS,
  MACHINES,
  type KubeadmConfigSpec,
  type Machine,
} from "../../api/core.js";
import { kindIn, roleOf, type MachineSpec } from "../../api/kinds.js";
import { NOT_IN_PLACE, OURS, STUCK_REASON, UPDATE_CONDITION } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { anyVersion, type KubeObject } from "../../base/objects.js";
import { digest, toBase64 } from "../../base/text.js";
import { conditionOf } from "../../kube/conditions.js";
import { recordEvent } from "../../kube/events.js";
import type { Environment } from "../environment.js";
import { obstaclesTo, type Specs } from "./coverage.js";

/**
 * Cluster API's hooks for updates in place. They come with no credentials, and to any replica. So nothing that a request
 * says reaches a node: `UpdateMachine` only notes that the stored objects are to be applied, and the controller does that.
 */

type Hooked = Pick<Environment, "client" | "runtime">;
type Holding<Spec> = KubeObject & { spec?: Spec };
type Template<Spec> = Holding<{ template?: { spec?: Spec } }>;

interface MachineObjects {
  machine: Machine;
  infrastructureMachine: Holding<MachineSpec>;
  bootstrapConfig?: Holding<KubeadmConfigSpec> | null;
}

interface MachineSetObjects {
  machineSet: Template<Machine["spec"]>;
  infrastructureMachineTemplate: Template<MachineSpec>;
  bootstrapConfigTemplate?: Template<KubeadmConfigSpec> | null;
}

interface Change<Objects> {
  current: Objects;
  desired: Objects;
}

export interface HookResponse {
  status: "Success" | "Failure";
  message?: string;
  retryAfterSeconds?: number;
}

const RETRY_SECONDS = 2;

function setting(path: string, value: unknown): object {
  return { patchType: "JSONPatch", patch: toBase64(JSON.stringify([{ op: "add", path, value }])) };
}

/** Cluster API rolls the machines unless the `patches` make current and desired the same. */
async function cover(
  { client, runtime }: Hooked,
  subject: { owner: KubeObject; cluster: string | undefined; infra: KubeObject },
  { current, desired }: Change<Specs>,
  patches: object,
  ctx: Context,
): Promise<HookResponse> {
  const { owner, cluster: name, infra } = subject;
  const { namespace } = owner.metadata;
  const cluster = name && roleOf(infra) ? await client.get(CLUSTERS, { name, namespace }, ctx) : undefined;
  if (!cluster || !updatesInPlace(cluster)) return { status: "Success" };
  const obstacles = obstaclesTo(current, desired, runtime.capabilities);
  if (obstacles.length === 0) return { status: "Success", ...patches };
  const message = `${owner.kind} ${owner.metadata.name} is rolled, not updated in place: ${obstacles.join("; ")}`;
  recordEvent(client, cluster, { type: "Warning", reason: NOT_IN_PLACE, message }, ctx);
  return { status: "Success", message };
}

function canUpdateMachine(env: Hooked, change: Change<MachineObjects>, ctx: Context): Promise<HookResponse> {
  const specsOf = ({ machine, infrastructureMachine, bootstrapConfig }: MachineObjects): Specs => ({
    machine: machine.spec,
    infra: infrastructureMachine.spec ?? {},
    kubeadm: bootstrapConfig?.kind === KUBEADM_CONFIGS.kind ? (bootstrapConfig.spec ?? {}) : undefined,
  });
  const [current, desired] = [specsOf(change.current), specsOf(change.desired)];
  const { machine: owner, infrastructureMachine: infra } = change.current;
  const patches = {
    machinePatch: setting("/spec/version", desired.machine.version ?? ""),
    infrastructureMachinePatch: setting("/spec", desired.infra),
    bootstrapConfigPatch: setting("/spec", desired.kubeadm),
  };
  return cover(env, { owner, cluster: owner.spec.clusterName, infra }, { current, desired }, patches, ctx);
}

function canUpdateMachineSet(
  env: Hooked,
  change: Change<MachineSetObjects>,
  ctx: Context,
): Promise<HookResponse> {
  const specsOf = (objects: MachineSetObjects): Specs => {
    const { machineSet, infrastructureMachineTemplate: infra, bootstrapConfigTemplate: config } = objects;
    return {
      machine: machineSet.spec?.template?.spec ?? {},
      infra: infra.spec?.template?.spec ?? {},
      kubeadm:
        config?.kind === KUBEADM_CONFIG_TEMPLATES.kind ? (config.spec?.template?.spec ?? {}) : undefined,
    };
  };
  const [current, desired] = [specsOf(change.current), specsOf(change.desired)];
  const { machineSet: owner, infrastructureMachineTemplate: infra } = change.current;
  const { bootstrapConfigTemplate: before } = change.current;
  const patches = {
    machineSetPatch: setting("/spec/template/spec/version", desired.machine.version ?? ""),
    infrastructureMachineTemplatePatch: setting("/spec/template/spec", desired.infra),
    bootstrapConfigTemplatePatch: before?.spec?.template && setting("/spec/template/spec", desired.kubeadm),
  };
  const cluster = owner.spec?.template?.spec?.clusterName;
  return cover(env, { owner, cluster, infra }, { current, desired }, patches, ctx);
}

async function updateMachine(
  { client }: Hooked,
  { desired }: Pick<Change<MachineObjects>, "desired">,
  ctx: Context,
): Promise<HookResponse> {
  const machine = await client.get(MACHINES, desired.machine.metadata, ctx);
  const { infrastructureRef, bootstrap: { configRef } = {} } = machine?.spec ?? {};
  const kind = kindIn("machines", infrastructureRef);
  const named = (name = ""): KubeObject["metadata"] => ({ name, namespace: machine?.metadata.namespace });
  const infraMachine = kind && (await client.get(kind, named(infrastructureRef?.name), ctx));
  const config = configRef && (await client.get(KUBEADM_CONFIGS, named(configRef.name), ctx));
  if (!machine || !isUpdating(machine) || !kind || !infraMachine || !config)
    return { status: "Failure", message: "it is no Machine of capd's with an update in progress" };

  const wanted = digest([machine.spec.version, infraMachine.spec, config.spec], 8);
  const { [OURS.update]: asked = "0", [OURS.updated]: done } = infraMachine.metadata.annotations ?? {};
  const waiting = { status: "Success", retryAfterSeconds: RETRY_SECONDS } as const;
  if (!asked.endsWith(`-${wanted}`)) {
    // With a number, since a machine may come back to specs that it has had.
    const annotations = { [OURS.update]: `${Number.parseInt(asked) + 1}-${wanted}` };
    await client.patch(kind, anyVersion(infraMachine), { metadata: { annotations } }, ctx);
    return waiting;
  }
  if (done === asked) return { status: "Success" };
  const { reason, message, observedGeneration } = conditionOf(infraMachine, UPDATE_CONDITION) ?? {};
  const failed =
    reason === STUCK_REASON.keepsFailing && observedGeneration === infraMachine.metadata.generation;
  return failed ? { status: "Failure", message } : { ...waiting, message };
}

export const UPDATE_HOOKS: Record<
  string,
  (env: Hooked, request: never, ctx: Context) => Promise<HookResponse>
> = {
  CanUpdateMachine: canUpdateMachine,
  CanUpdateMachineSet: canUpdateMachineSet,
  UpdateMachine: updateMachine,
};
