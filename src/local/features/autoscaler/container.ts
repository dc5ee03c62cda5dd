import type { Cluster } from "../../../api/core.js";
import { allSettled } from "../../../base/async.js";
import { sleep, type Context } from "../../../base/context.js";
import { CapdError, ignoring } from "../../../base/errors.js";
import { LABEL } from "../../../base/labels.js";
import { digest } from "../../../base/text.js";
import type { Access } from "../../../kube/kubeconfig.js";
import { launch } from "../../../network/launch.js";
import type { Container } from "../../../runtime/types.js";
import type { Plane } from "../../plane/connect.js";
import { AUTOSCALER_PART, type Parts } from "../../plane/parts.js";
import type { ClusterName } from "../../view/find-cluster.js";
import { kubeconfigText } from "./credentials.js";
import { removeKubeconfigs } from "./files.js";
import { autoscalerFlags, SIDES, type Sides } from "./flags.js";

/**
 * A cluster's autoscaler is a part of the plane. So it joins the cluster's network, and `logs`, `stop --all` and
 * `down --all` cover it, and the load balancer does not take it for a node.
 */

const KUBECONFIGS = { management: "/etc/capd/management.conf", workload: "/etc/capd/workload.conf" };
const NOBODY = "65532:65532";
/** It refuses its flags and its kubeconfigs as it starts. */
const TRIAL_MS = 2000;

export interface Launch {
  image: string;
  /** On the engine's network. */
  access: Sides<Access>;
  /** The user's, as `parseFlags` gives them. */
  flags: readonly string[];
}

/** One that runs with the same settings is left alone. One that does not stay up is removed. Resolves to its name. */
export async function ensureAutoscaler(
  parts: Parts,
  cluster: Cluster,
  { image, access, flags }: Launch,
  ctx: Context,
): Promise<string> {
  const { runtime } = parts;
  const { name, namespace = "", uid } = cluster.metadata;
  const part = AUTOSCALER_PART + digest([namespace, name], 8);
  const process = {
    image,
    command: ["/cluster-autoscaler"],
    args: autoscalerFlags(cluster, KUBECONFIGS, flags),
    user: NOBODY,
  };
  const revision = digest([process, uid, SIDES.map((side) => access[side].server)]);
  const base = parts.specOf(part, revision);
  const present = await runtime.find(base.name, ctx);
  if (present?.state === "running" && present.labels[LABEL.revision] === revision) return base.name;

  await runtime.remove(base.name, ctx);
  const labels = { ...base.labels, [LABEL.namespace]: namespace, [LABEL.autoscales]: name };
  const files = SIDES.map((side) => ({
    path: KUBECONFIGS[side],
    content: kubeconfigText(side, access[side]),
    mode: 0o644,
  }));
  const started = await launch(runtime, { spec: { ...base, ...process, labels }, files: () => files }, ctx);
  await sleep(TRIAL_MS, ctx);
  const later = await runtime.find(base.name, ctx);
  if (later?.state === "running" && later.startedAt === started.startedAt) return base.name;

  const log = await parts.logTail(base.name, ctx).catch(ignoring("NotFound"));
  await runtime.remove(base.name, ctx);
  throw new CapdError(
    "CommandFailed",
    `the autoscaler ${image} ended as it started. Its log ends:\n${log ?? ""}`,
    {
      remedy: "Check any --flag and --image, and run the command again. The groups keep their bounds.",
    },
  );
}

/** Without a namespace, those of all clusters of that name. */
function autoscalersOf(parts: Parts, { name, namespace }: ClusterName, ctx: Context): Promise<Container[]> {
  return parts
    .list(ctx)
    .then((all) =>
      all.filter(
        ({ labels }) =>
          labels[LABEL.autoscales] === name && (!namespace || labels[LABEL.namespace] === namespace),
      ),
    );
}

/** Does nothing for a cluster that has none. */
export async function tendAutoscaler(
  parts: Parts,
  cluster: ClusterName,
  action: "start" | "stop" | "remove",
  ctx: Context,
): Promise<void> {
  const due = (await autoscalersOf(parts, cluster, ctx)).filter(
    ({ state }) => action !== "start" || state === "exited",
  );
  await allSettled(due.map(({ name }) => parts.runtime[action](name, ctx).catch(ignoring("NotFound"))));
}

/** Its container and its files. The cluster may be gone already. */
export async function removeAutoscaler(
  { session, parts }: Plane,
  cluster: ClusterName,
  ctx: Context,
): Promise<void> {
  await tendAutoscaler(parts, cluster, "remove", ctx);
  await removeKubeconfigs(session.home, cluster, ctx);
}
