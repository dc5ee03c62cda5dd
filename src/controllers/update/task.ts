import { isControlPlane } from "../../api/cluster-facts.js";
import { KUBEADM_CONFIGS, type ConfigFile, type KubeadmConfigSpec } from "../../api/core.js";
import { OURS, STUCK_REASON, UPDATE_CONDITION as TYPE } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { CapdError, explain } from "../../base/errors.js";
import { anyVersion, resourceOf } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { formatYaml } from "../../base/yaml.js";
import { compilePlan } from "../../bootstrap/compile.js";
import { joinConfigFile } from "../../bootstrap/kubeadm.js";
import type { BootstrapPlan, NodeFacts } from "../../bootstrap/plan.js";
import { SECRETS } from "../../kube/builtins.js";
import { faulted, met, type ConditionUpdate } from "../../kube/conditions.js";
import { copyAddOnImages } from "../../node/add-on-images.js";
import { bootstrapNode } from "../../node/bootstrap.js";
import { copyRelease } from "../../node/release.js";
import { nodeImage } from "../../node/spec.js";
import { installedVersion, planUpdate, UPDATE_DIRECTORY } from "../../node/update.js";
import { nodesOf } from "../cluster/observe.js";
import { loginsOf } from "../logins.js";
import { factsOf, readPlan } from "../machine/bootstrap.js";
import type { ContainerScope } from "../machine/scope.js";
import { progressCondition } from "../objects.js";
import type { Report, Task } from "../operations.js";
import { networkOf } from "../relations.js";
import { isPlain } from "./coverage.js";

export const UPDATE_OPERATION = "update";
/** kubeadm gives each of a control plane's four components 5 minutes. */
const TIMEOUT_MS = 1_200_000;

async function withContent(
  { env, machine }: ContainerScope,
  file: ConfigFile,
  ctx: Context,
): Promise<object> {
  const { name, key = "" } = file.contentFrom?.secret ?? {};
  if (!name) return file;
  const secret = await env.client.get(SECRETS, { name, namespace: machine.metadata.namespace }, ctx);
  const content = secret?.data?.[key];
  if (content !== undefined) return { ...file, content: Buffer.from(content, "base64").toString() };
  throw new CapdError("NotFound", `there is no Secret ${name} with the key "${key}", for ${file.path}`, {
    remedy: "Create it.",
  });
}

/** The files and kubelet arguments that a new machine would get from this configuration. */
async function desiredPlan(
  scope: ContainerScope,
  { files = [], joinConfiguration: { nodeRegistration } = {} }: KubeadmConfigSpec,
  facts: NodeFacts,
  ctx: Context,
): Promise<BootstrapPlan> {
  const written = await Promise.all(files.filter(isPlain).map((file) => withContent(scope, file, ctx)));
  const config = { write_files: [...written, joinConfigFile({ nodeRegistration })] };
  return compilePlan({ value: Buffer.from(`## template: jinja\n${formatYaml(config)}`) }, facts);
}

/** kube-proxy follows the control plane's version, so the workers run its new one before their turn. */
async function fetchVersion(
  scope: ContainerScope,
  version: string,
  report: Report,
  ctx: Context,
): Promise<void> {
  const { env, cluster, infraCluster, infraMachine, machine, container } = scope;
  if (!infraCluster) return;
  const image = machineSettings(infraMachine.spec).customImage || nodeImage(version);
  const logins = await loginsOf(env, infraCluster, ctx);
  await env.runtime.ensureImage(image, ctx, () => report(`Pulling the image ${image}`), logins);
  report(`Copying Kubernetes ${version} from the image ${image}`);
  const request = { image, version, node: container, network: networkOf(env, infraCluster) };
  await copyRelease(env.runtime, { ...request, controlPlane: isControlPlane(machine) }, ctx);
  if (!isControlPlane(machine)) return;
  for (const { name, controlPlane, phase } of nodesOf({ env, cluster, infraCluster }))
    if (!controlPlane && phase === "joined")
      await copyAddOnImages(env.runtime, { from: container.name, to: name }, ["kube-proxy"], ctx);
}

/** It runs in the node as a bootstrap does, so a new manager picks it up. Each retry is a run of its own. */
function updateTask(scope: ContainerScope, id: string, preload: Task | undefined): Task {
  const { env, infraMachine, machine, container } = scope;
  const attempt = digest([id, infraMachine.metadata.annotations?.[OURS.retry]], 8);
  const { namespace } = machine.metadata;
  const work: Task["work"] = async (ctx, report) => {
    await preload?.work(ctx, report);
    const name = machine.spec.bootstrap?.configRef?.name ?? "";
    const spec = (await env.client.get(KUBEADM_CONFIGS, { name, namespace }, ctx))?.spec ?? {};
    const facts = await factsOf(scope, ctx);
    const installed = await installedVersion(env.runtime, container.name, ctx);
    const version = machine.spec.version === installed ? undefined : machine.spec.version;
    const update = {
      original: await readPlan(scope, facts, ctx),
      desired: await desiredPlan(scope, spec, facts, ctx),
      version,
      patches: spec.joinConfiguration?.patches?.directory,
    };
    const run = {
      container: container.name,
      directory: `${UPDATE_DIRECTORY}/${attempt}`,
      wording: {
        what: "Update",
        remedy: `Correct the cause, then give the annotation ${OURS.retry} a new value, as \`capd upgrade\` does.`,
      },
      plan: () => planUpdate(env.runtime, container.name, update, ctx),
      prepare: async () => (version ? fetchVersion(scope, version, report, ctx) : undefined),
      timeoutMs: TIMEOUT_MS,
      onStart: () => undefined,
      onProgress: report,
      env: env.settings.env,
    };
    const result = await bootstrapNode(env.runtime, run, ctx);
    if (result.state !== "succeeded")
      throw new CapdError("CommandFailed", result.message, { retryable: false });
    const annotations = { [OURS.updated]: id };
    await env.client.patch(
      resourceOf(infraMachine),
      anyVersion(infraMachine),
      { metadata: { annotations } },
      ctx,
    );
  };
  return { name: UPDATE_OPERATION, input: attempt, work };
}

/** Does what the hook has noted, with `preload` first. Undefined for a machine that has never been updated in place. */
export function serveUpdate(
  scope: ContainerScope,
  preload: Task | undefined,
  ctx: Context,
): ConditionUpdate | undefined {
  const { operations, key, infraMachine } = scope;
  const { [OURS.update]: id, [OURS.updated]: done } = infraMachine.metadata.annotations ?? {};
  if (!id || id === done) return id ? met(TYPE, "Updated") : undefined;
  const progress = operations.ensure(key, updateTask(scope, id, preload), ctx);
  const { error, repeating } = progress ?? {};
  if (error && (repeating || !error.retryable))
    return faulted(TYPE, STUCK_REASON.keepsFailing, explain(error));
  return progressCondition(
    TYPE,
    error ? { message: explain(error) } : progress,
    "Updating",
    "Starting the update",
  );
}
