import { updatesInPlace } from "../../../api/cluster-facts.js";
import { CLUSTERS, CONTROL_PLANES, MACHINE_DEPLOYMENTS, type Cluster } from "../../../api/core.js";
import { NOT_IN_PLACE, OURS } from "../../../api/names.js";
import type { Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { anyVersion, isKind } from "../../../base/objects.js";
import { pollUntil } from "../../../base/watch.js";
import { EVENTS } from "../../../kube/builtins.js";
import type { KubeClient } from "../../../kube/client.js";
import { conditionOf, type WithConditions } from "../../../kube/conditions.js";
import { changeCluster } from "../../plane/change.js";
import { EXTENSION_CONFIGS } from "../../plane/components/extensions.js";
import type { Plane } from "../../plane/connect.js";
import { ensurePlane } from "../../plane/ensure.js";
import { OWN_EXTENSION } from "../../providers/sources.js";
import { controlPlaneOf, groupNameOf, groupsOf } from "../../view/groups.js";
import type { PlaneObjects } from "../../view/objects.js";
import { LEAST_WITHOUT_SURGE, setSurge } from "../groups/resize.js";

const DISCOVERY_MS = 60_000;

type ExtensionConfig = WithConditions & { status?: { handlers?: { requestHook: { hook: string } }[] } };

/** Turns on the feature in the plane, which then keeps it, and registers our hooks. */
export async function enableInPlace({ session, engine, client, state }: Plane, ctx: Context): Promise<void> {
  const configs = async (): Promise<ExtensionConfig[]> =>
    (await client.list(EXTENSION_CONFIGS, {}, ctx)).items;
  const other = (await configs()).find(
    ({ metadata, status }) =>
      metadata.name !== OWN_EXTENSION &&
      status?.handlers?.some(({ requestHook }) => requestHook.hook === "UpdateMachine"),
  );
  if (other) {
    throw new CapdError(
      "InvalidInput",
      `the ExtensionConfig ${other.metadata.name} updates machines already`,
      {
        remedy: "Cluster API takes only one such extension. Leave out --in-place, or remove that one.",
      },
    );
  }
  if (!state.inPlace)
    await ensurePlane(session, engine, { providers: [], existing: true, inPlace: true }, ctx);
  const missing = async (): Promise<string[]> => {
    const own = (await configs()).find(({ metadata }) => metadata.name === OWN_EXTENSION);
    const { status, message } = conditionOf(own, "Discovered") ?? {};
    return status === "True" ? [] : [message || "it has not looked"];
  };
  await pollUntil(missing, { goal: "Cluster API has not found capd's hooks", timeoutMs: DISCOVERY_MS }, ctx);
}

/** Cluster API updates a machine in place only where it may take one out of service. */
export function setInPlace(
  client: KubeClient,
  cluster: Cluster,
  wanted: boolean,
  ctx: Context,
): Promise<void> {
  const change = async (latest: Cluster, objects: PlaneObjects): Promise<void> => {
    if (!wanted && !updatesInPlace(latest)) return;
    const controlPlane = controlPlaneOf(objects, latest);
    const spare = (controlPlane?.spec.replicas ?? 1) >= LEAST_WITHOUT_SURGE;
    if (controlPlane && isKind(controlPlane, CONTROL_PLANES))
      await setSurge(client, controlPlane, wanted && spare ? 0 : 1, ctx);
    if (wanted && !spare)
      ctx.log.warn(
        {},
        `the control plane is rolled: Cluster API updates it in place only if it has ${LEAST_WITHOUT_SURGE} machines`,
      );
    for (const group of groupsOf(objects, latest)) {
      const { type = "RollingUpdate", rollingUpdate } = group.spec.rollout?.strategy ?? {};
      if (!isKind(group, MACHINE_DEPLOYMENTS) || type !== "RollingUpdate") {
        if (wanted)
          ctx.log.warn(
            {},
            `the group ${groupNameOf(latest, group)} is not updated in place: only a MachineDeployment with rolling updates can be`,
          );
        continue;
      }
      // Any other number is the user's.
      const [from, maxUnavailable] = wanted ? [0, 1] : [1, 0];
      if (rollingUpdate?.maxUnavailable !== from || rollingUpdate.maxSurge === 0) continue;
      const spec = { rollout: { strategy: { rollingUpdate: { maxUnavailable } } } };
      await client.patch(MACHINE_DEPLOYMENTS, anyVersion(group), { spec }, ctx);
    }
    const annotations = { [OURS.inPlace]: wanted ? "true" : null };
    await client.patch(CLUSTERS, anyVersion(latest), { metadata: { annotations } }, ctx);
  };
  return changeCluster(client, cluster, change, ctx);
}

/** Repeats what the manager has said since then of machines that it could not update. */
export async function warnOfRolled(
  client: KubeClient,
  { metadata }: Cluster,
  since: number,
  ctx: Context,
): Promise<void> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},reason=${NOT_IN_PLACE}`;
  const { items } = await client.list(EVENTS, { namespace: metadata.namespace, fieldSelector }, ctx);
  const recent = items.filter(({ lastTimestamp = "" }) => Date.parse(lastTimestamp) >= since - 1000);
  for (const message of new Set(recent.flatMap((event) => event.message ?? []))) ctx.log.warn({}, message);
}
