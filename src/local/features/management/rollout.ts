import type { Context } from "../../../base/context.js";
import { CapdError, ignoring } from "../../../base/errors.js";
import { keyOf, resource } from "../../../base/objects.js";
import { lastLines } from "../../../base/text.js";
import { polling, watchUntil, type Pending } from "../../../base/watch.js";
import { objectPath, type KubeClient } from "../../../kube/client.js";
import { containerStatuses, PODS, type Pod } from "../../../kube/pods.js";
import type { Deployment } from "../../providers/provider.js";
import { REVISION } from "./deployment.js";

type Counts = "observedGeneration" | "replicas" | "updatedReplicas" | "availableReplicas";

const DEPLOYMENTS = resource<Deployment & { status?: Partial<Record<Counts, number>> }>(
  "apps/v1",
  "Deployment",
);

const CHECK_EVERY_MS = 500;
/** A controller may well fail once or twice while what it needs is still starting. */
const RESTARTS_ALLOWED = 3;

/** Resolves once all of the Deployment's Pods are new and Ready. It gives up early, with the log, if one keeps failing. */
export async function awaitRollout(
  client: KubeClient,
  deployment: Deployment,
  deadline: number,
  ctx: Context,
): Promise<void> {
  const { name, namespace } = deployment.metadata;
  const remedy = `See \`kubectl -n ${namespace} describe deployment/${name}\` in that cluster, which \`capd kubeconfig\` gives access to. The same command goes on from here.`;
  const check = async (): Promise<Pending[]> => {
    if (await isRolledOut(client, deployment, ctx).catch(ignoring("ApiUnavailable"))) return [];
    const pods = (await podsOf(client, deployment, ctx).catch(ignoring("ApiUnavailable"))) ?? [];
    for (const pod of pods) {
      const failing = containerStatuses(pod).find(
        ({ restartCount, state }) =>
          restartCount >= RESTARTS_ALLOWED && state?.waiting?.reason === "CrashLoopBackOff",
      );
      if (!failing) continue;
      const log = await logOf(client, pod, failing.name, ctx);
      throw new CapdError(
        "ClusterFailed",
        `the Pod ${keyOf(pod.metadata)} keeps failing. Its log ends:\n${log}`,
        { remedy },
      );
    }
    const lines = pods.map((pod) => `\n  ${pod.metadata.name}: ${waitOf(pod)}`);
    return [{ key: `the Deployment ${keyOf(deployment.metadata)} is not ready in time${lines.join("")}` }];
  };
  const error = ([pending]: readonly Pending[]): Error =>
    new CapdError("Timeout", pending?.key ?? "", { remedy });
  await watchUntil(
    polling(ctx, CHECK_EVERY_MS),
    { timeoutMs: deadline - ctx.clock.now(), check, error },
    ctx,
  );
}

async function isRolledOut(client: KubeClient, deployment: Deployment, ctx: Context): Promise<boolean> {
  const stored = await client.get(DEPLOYMENTS, deployment.metadata, ctx);
  if (!stored || stored.status?.observedGeneration !== stored.metadata.generation) return false;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = stored.status ?? {};
  return [replicas, updatedReplicas, availableReplicas].every((count) => count === stored.spec?.replicas);
}

/** Not those of an earlier revision, whose failure this one may cure. */
async function podsOf(client: KubeClient, { metadata, spec }: Deployment, ctx: Context): Promise<Pod[]> {
  const revision = spec?.template?.metadata?.annotations?.[REVISION];
  const { items } = await client.list(PODS, { namespace: metadata.namespace }, ctx);
  return items.filter((pod) => pod.metadata.annotations?.[REVISION] === revision);
}

function waitOf(pod: Pod): string {
  const waiting = containerStatuses(pod).find(({ state }) => state?.waiting)?.state?.waiting;
  const condition = pod.status?.conditions?.find(({ status, message }) => status !== "True" && message);
  return waiting?.message ?? waiting?.reason ?? condition?.message ?? "starting";
}

async function logOf(client: KubeClient, pod: Pod, container: string, ctx: Context): Promise<string> {
  const path = `${objectPath(PODS, pod.metadata)}/log`;
  const log = await client.transport
    .text({ method: "GET", path, query: { container, tailLines: "50" } }, ctx)
    .catch(ignoring("ApiUnavailable", "ApiError", "NotFound"));
  return lastLines(log ?? "(it cannot be read)", 15);
}
