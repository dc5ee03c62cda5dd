import type { Cluster } from "../../api/core.js";
import { pause, scope, type Context } from "../../base/context.js";
import { toCapdError } from "../../base/errors.js";
import { KubeClient } from "../../kube/client.js";
import { Informer } from "../../kube/informer.js";
import { connectionTo, type Access } from "../../kube/kubeconfig.js";
import { PODS, type Pod } from "../../kube/pods.js";
import type { Session } from "../host/session.js";
import { lookAtCluster } from "../plane/open.js";
import { clusterView, type ClusterView } from "../view/cluster.js";
import type { ClusterName } from "../view/find-cluster.js";
import { clusterChanges, quietly } from "../wait/changes.js";

/** A Pod that has no Node yet. */
export interface PendingPod {
  namespace: string;
  name: string;
  /** The scheduler's. */
  message?: string;
}

/** What `status --watch -o json` prints. */
export interface LiveView extends ClusterView {
  /** Absent until the cluster has answered, and while it does not. */
  pendingPods?: PendingPod[];
  /** Why they cannot be read. */
  podsError?: string;
}

const UNSCHEDULED = { fieldSelector: "spec.nodeName=,status.phase=Pending" };
const RETRY_MS = 1000;
const LOOK_MS = 250;

/** Calls `show` at first and after each change. It only ever rejects: on abort, or when the cluster is gone. */
export function watchStatus(
  session: Session,
  name: ClusterName,
  show: (view: LiveView) => void,
  ctx: Context,
): Promise<void> {
  return lookAtCluster(session, name, ctx, ({ client }, cluster, reach) =>
    watchCluster(client, cluster, reach, show, ctx),
  );
}

/** `reach` is asked again for as long as the workload cluster does not answer, since its port may be another by then. */
export async function watchCluster(
  client: KubeClient,
  cluster: Cluster,
  reach: (latest: Cluster, ctx: Context) => Promise<Access>,
  show: (view: LiveView) => void,
  ctx: Context,
): Promise<void> {
  using watching = scope(ctx);
  let [latest, shown] = [cluster, ""];
  let pods: Informer<Pod> | undefined;
  let podsError: string | undefined;

  const followPods = async (): Promise<void> => {
    using connection = scope(watching);
    using workload = new KubeClient(connectionTo(await reach(latest, connection)));
    pods = new Informer(workload, PODS, UNSCHEDULED, { trim });
    void pods.start(quietly(connection));
    for (; !pods.error && !connection.signal.aborted; await pause(LOOK_MS, connection))
      if (pods.synced) podsError = undefined;
    if (pods.error) throw pods.error;
  };
  const keepFollowing = async (): Promise<void> => {
    for (; !watching.signal.aborted; await pause(RETRY_MS, watching))
      await followPods().catch((error: unknown) => void (podsError = toCapdError(error).message));
  };
  void keepFollowing();
  for await (const { objects, cluster: present } of clusterChanges(client, cluster, watching)) {
    latest = present;
    const pendingPods = pods?.synced && !podsError ? pods.list().map(pendingPod) : undefined;
    const view = { ...clusterView(objects, present), pendingPods, podsError };
    const text = JSON.stringify(view);
    if (text !== shown) show(view);
    shown = text;
  }
}

function trim({ apiVersion, kind, metadata: { name, namespace, resourceVersion }, status }: Pod): Pod {
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, resourceVersion },
    status: { conditions: status?.conditions },
  };
}

function pendingPod({ metadata: { name, namespace = "" }, status }: Pod): PendingPod {
  return {
    namespace,
    name,
    message: status?.conditions?.find(({ type }) => type === "PodScheduled")?.message,
  };
}
