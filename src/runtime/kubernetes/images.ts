import { uninterruptible, type Context } from "../../base/context.js";
import { randomId } from "../../base/text.js";
import { PODS, type Pod } from "../../kube/pods.js";
import type { Host } from "./host.js";
import { probeSpec } from "./manifest.js";
import { mainOf } from "./record.js";
import { awaitPod } from "./wait.js";

/** The label of a Pod that only finds out whether an image can be had. */
const PROBE = "capd.cluster.x-k8s.io/image-probe";
/** Whoever made one reads its result sooner than this. */
const FORGOTTEN_MS = 10_000;

function idIn(pod: Pod): string | undefined {
  return /sha256:[0-9a-f]{64}$/.exec(mainOf(pod)?.imageID ?? "")?.[0];
}

/** Each kubelet pulls for itself, so an image counts as there if one of them has it or gets it. */
export async function fetchImage(
  host: Host,
  image: string,
  ctx: Context,
  onPull?: () => void,
): Promise<string> {
  const running = (await host.list(ctx)).filter(({ record }) => record.image === image);
  const known = running.map(({ pod }) => idIn(pod)).find(Boolean);
  if (known) return known;
  const whole = uninterruptible(ctx);
  const metadata = { ...host.nameOf(`capd-image-${randomId()}`), labels: { [PROBE]: "true" } };
  const probe = await host.client.create(PODS, { metadata, spec: probeSpec(image) }, whole);
  try {
    return idIn(await awaitPod(host, probe, (pod) => idIn(pod) !== undefined, ctx, onPull)) ?? "";
  } finally {
    await host.client.deleteAtOnce(PODS, probe, whole);
  }
}

/** The names of those that a process left which was killed. */
export async function forgottenProbes({ client, namespace }: Host, ctx: Context): Promise<string[]> {
  const { items } = await client.list(PODS, { namespace, labelSelector: PROBE }, ctx);
  return items.flatMap((pod) => {
    const { terminated, waiting } = mainOf(pod)?.state ?? {};
    const since = Date.parse(terminated?.finishedAt ?? pod.metadata.creationTimestamp ?? "");
    const ended = terminated !== undefined || waiting?.reason === "ImagePullBackOff";
    return ended && ctx.clock.now() - since > FORGOTTEN_MS ? [pod.metadata.name] : [];
  });
}
