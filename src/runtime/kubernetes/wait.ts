import type { Context } from "../../base/context.js";
import { formatDuration } from "../../base/duration.js";
import { CapdError } from "../../base/errors.js";
import { lastLines } from "../../base/text.js";
import { polling, watchUntil, type Pending } from "../../base/watch.js";
import { EVENTS } from "../../kube/builtins.js";
import { builtinCondition, containerStatuses, PODS, podTrouble, type Pod } from "../../kube/pods.js";
import type { Host } from "./host.js";
import { lossOf } from "./record.js";

/** Long enough for a claim to be bound, and for the host's own autoscaler to notice. */
const UNSCHEDULED_MS = 20_000;
/** A node image is large. */
const TIMEOUT_MS = 600_000;
/** For a sandbox or a mount that fails. */
const WARNED_MS = 45_000;
const EVENTS_EVERY_MS = 2000;
const NO_IMAGE = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

type Obstacle = Pending & { error?: CapdError };

function failureOf(pod: Pod): CapdError | undefined {
  const { name, namespace } = pod.metadata;
  const statuses = [...containerStatuses(pod), ...(pod.status?.ephemeralContainerStatuses ?? [])];
  for (const { image, state } of statuses) {
    if (!NO_IMAGE.includes(state?.waiting?.reason ?? "")) continue;
    const problem = `the host node ${pod.spec?.nodeName} cannot pull the image ${image}: ${state?.waiting?.message}`;
    return new CapdError("ImageUnavailable", problem, {
      remedy: `Check its name and the host's network. A private one needs imagePullSecrets on the ServiceAccount default of the namespace ${namespace}.`,
    });
  }
  const loss = lossOf(pod);
  const said = containerStatuses(pod).map(({ state }) => state?.terminated?.message ?? "");
  const words = lastLines(said.join("\n"), 3);
  return loss ? new CapdError("EngineError", `${name} does not start: ${words || loss}`) : undefined;
}

function unscheduled(pod: Pod): Obstacle | undefined {
  const { status, message } = builtinCondition(pod, "PodScheduled") ?? {};
  if (status !== "False") return undefined;
  const remedy = message?.includes("PersistentVolumeClaim")
    ? "Give the host cluster a default StorageClass."
    : "Add nodes to the host cluster, or ask for fewer or smaller machines.";
  const problem = `the host cluster has no room for ${pod.metadata.name}: ${message}`;
  const error = new CapdError("OutOfCapacity", problem, { remedy });
  return { key: "unscheduled", graceMs: UNSCHEDULED_MS, error };
}

/** Resolves to the Pod once `done` holds. It gives up as soon as that cannot be. */
export async function awaitPod(
  { client }: Host,
  { metadata }: Pod,
  done: (pod: Pod) => boolean,
  ctx: Context,
  onPull?: () => void,
): Promise<Pod> {
  const { name, namespace, uid } = metadata;
  async function* versions(): AsyncGenerator<Pod> {
    for await (const _ of polling(ctx, 100)) {
      const pod = await client.get(PODS, metadata, ctx);
      if (!pod || pod.metadata.uid !== uid) throw new CapdError("NotFound", `the Pod ${name} was removed`);
      yield pod;
    }
  }
  let [askedAt, pulling] = [ctx.clock.now(), false];
  let warning: string | undefined;
  // Only these tell what the kubelet is doing before a container exists.
  const readEvents = async (): Promise<void> => {
    askedAt = ctx.clock.now();
    const { items } = await client.list(
      EVENTS,
      { namespace, fieldSelector: `involvedObject.uid=${uid}` },
      ctx,
    );
    if (!pulling && items.some(({ reason }) => reason === "Pulling")) [pulling] = [true, onPull?.()];
    warning = items.findLast(
      ({ type, reason }) => type === "Warning" && reason !== "FailedScheduling",
    )?.message;
  };
  const check = async (pod: Pod): Promise<Obstacle[]> => {
    if (done(pod)) return [];
    const failure = failureOf(pod);
    if (failure) throw failure;
    if (ctx.clock.now() - askedAt >= EVENTS_EVERY_MS) await readEvents();
    const stalled = warning && !pod.status?.podIP;
    const error = new CapdError("EngineError", `${name} does not start: ${warning}`);
    return [
      unscheduled(pod) ?? (stalled ? { key: "warned", graceMs: WARNED_MS, error } : { key: podTrouble(pod) }),
    ];
  };
  const error = ([last]: readonly Obstacle[]): Error =>
    last?.error ??
    new CapdError("Timeout", `${name} has not got on after ${formatDuration(TIMEOUT_MS)}: ${last?.key}`, {
      remedy: `See the Events of the host's namespace ${namespace}.`,
    });
  return await watchUntil(versions(), { timeoutMs: TIMEOUT_MS, check, error }, ctx);
}
