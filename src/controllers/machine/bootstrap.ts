import { primaryFirst } from "../../api/cluster-facts.js";
import { providerIdOf } from "../../api/names.js";
import { clusterSettings, machineSettings } from "../../api/settings.js";
import { sizeOf } from "../../api/size.js";
import type { Context } from "../../base/context.js";
import { parseDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { LABEL } from "../../base/labels.js";
import { digest, fromBase64 } from "../../base/text.js";
import { compilePlan } from "../../bootstrap/compile.js";
import type { BootstrapPlan, NodeFacts } from "../../bootstrap/plan.js";
import { SECRETS } from "../../kube/builtins.js";
import { recordEvent } from "../../kube/events.js";
import { bootstrapNode, type BootstrapResult } from "../../node/bootstrap.js";
import { bootOf } from "../containers.js";
import type { Task } from "../operations.js";
import { shareAddOnImages } from "./add-on-images.js";
import { dataSecretOf, type ContainerScope, type MachineScope } from "./scope.js";

const DEFAULT_BOOTSTRAP_TIMEOUT_MS = 300_000;

export function bootstrapTask(scope: ContainerScope): Task<BootstrapResult> {
  const { env, infraMachine, container } = scope;
  return {
    name: "bootstrap",
    input: digest([bootOf(container), dataSecretOf(scope)]),
    async work(ctx, report) {
      // Upstream's provider leaves no record, so for its containers we go by what kubeadm left.
      const adopted = !(LABEL.id in container.labels);
      if (adopted && (await env.runtime.getFile(container.name, "/etc/kubernetes/kubelet.conf", ctx))) {
        return { state: "succeeded" };
      }
      const run = {
        container: container.name,
        plan: async () => readPlan(scope, await factsOf(scope, ctx), ctx),
        prepare: () => shareAddOnImages(scope, ctx),
        timeoutMs:
          parseDuration(machineSettings(infraMachine.spec).bootstrapTimeout ?? "") ||
          DEFAULT_BOOTSTRAP_TIMEOUT_MS,
        onStart({ skipped }: BootstrapPlan): void {
          const warning = { type: "Warning", reason: "BootstrapDataSkipped" } as const;
          for (const message of skipped) recordEvent(env.client, infraMachine, { ...warning, message }, ctx);
        },
        onProgress: report,
        env: env.settings.env,
      };
      return bootstrapNode(env.runtime, run, ctx);
    },
  };
}

export async function factsOf(scope: ContainerScope, ctx: Context): Promise<NodeFacts> {
  const { env, infraMachine, cluster, container } = scope;
  const host = { ...(await env.engineInfo(ctx)), ...(await env.runtime.hostSize?.(container.name, ctx)) };
  const { cpus = host.cpus, memoryBytes = host.memoryBytes } = sizeOf(machineSettings(infraMachine.spec));
  const { kubeletConfiguration, kubeProxyConfiguration } = clusterSettings(scope.infraCluster?.spec);
  return {
    kubeletConfiguration,
    kubeProxyConfiguration,
    hostname: container.name,
    providerID: infraMachine.spec?.providerID ?? providerIdOf(container.name),
    ipv4: container.addresses.ipv4,
    clusterAddresses: primaryFirst(cluster).flatMap((family) => container.addresses[family] ?? []),
    rootless: host.rootless,
    cgroupV1: host.cgroups?.version !== 2,
    beyondSize: {
      cpus: Math.max(0, host.cpus - cpus),
      memoryBytes: Math.max(0, host.memoryBytes - memoryBytes),
    },
  };
}

/** From the server and not the cache: a hand-made Secret may lack our label, and a join token is short-lived. */
export async function readPlan(scope: MachineScope, facts: NodeFacts, ctx: Context): Promise<BootstrapPlan> {
  const [name, { namespace }] = [dataSecretOf(scope) ?? "", scope.infraMachine.metadata];
  const { data } = (await scope.env.client.get(SECRETS, { name, namespace }, ctx)) ?? {};
  if (data?.value === undefined) {
    throw new CapdError("NotFound", `there is no Secret ${name} with the key "value"`, {
      remedy: "Create it, or correct the Machine's spec.bootstrap.dataSecretName.",
    });
  }
  return compilePlan(
    { format: fromBase64(data.format ?? ""), value: Buffer.from(data.value, "base64") },
    facts,
  );
}
