import { MACHINE_DEPLOYMENTS, MACHINE_POOLS, type WorkerGroup } from "../../../api/core.js";
import type { Context } from "../../../base/context.js";
import { anyVersion, resourceOf } from "../../../base/objects.js";
import type { KubeClient } from "../../../kube/client.js";
import { applyChecked } from "../../plane/apply.js";
import {
  deviceAnnotations,
  renderGroup,
  type GroupObjects,
  type GroupSpec,
} from "../../spec/groups/objects.js";
import { CAPACITY } from "../../view/group-labels.js";
import { storedShape } from "../../view/group-shape.js";
import { isKarpenters } from "../../view/groups.js";
import { offerToKarpenter } from "./karpenter.js";
import { sweepParts } from "./parts.js";

/** Stores a group's objects. Whether that succeeds or not, only the templates that it then uses remain. */
export async function writeGroup(
  client: KubeClient,
  spec: GroupSpec,
  existing: WorkerGroup | undefined,
  replicas: number | undefined,
  ctx: Context,
): Promise<WorkerGroup> {
  const { cluster } = spec;
  const { parts, group } = renderGroup(spec);
  const located = parts.map((object) => ({ object, where: `the group ${spec.group}` }));
  let stored: WorkerGroup;
  try {
    await applyChecked(client, located, cluster.metadata.namespace ?? "", ctx);
    if (existing) {
      // With no precondition: its status changes all the time, not least in answer to its new parts.
      stored = await client.patch(
        resourceOf(existing),
        anyVersion(existing),
        patchFor(existing, group, replicas),
        ctx,
      );
    } else
      stored = await client.create(
        spec.pool ? MACHINE_POOLS : MACHINE_DEPLOYMENTS,
        { ...group, spec: { ...group.spec, replicas } },
        ctx,
      );
  } finally {
    await sweepParts(client, cluster, spec.group, ctx);
  }
  if (existing && isKarpenters(existing)) await offerToKarpenter(client, cluster, existing, ctx);
  return stored;
}

function patchFor(
  existing: WorkerGroup,
  { metadata, spec }: GroupObjects["group"],
  replicas: number | undefined,
): { metadata: object; spec: object } {
  const { labels } = spec.template.metadata;
  const { configRef = null, dataSecretName = null } = spec.template.spec.bootstrap;
  const shape = storedShape(existing);
  const former = Object.keys(shape?.labels ?? {}).map((key) => [key, null] as const);
  const same = configRef && configRef.name === existing.spec.template?.spec?.bootstrap?.configRef?.name;
  // Or a pool would give its next members the old configuration's data.
  const bootstrap = same ? { configRef } : { configRef, dataSecretName };
  const stale = [CAPACITY.taints, ...Object.keys(shape ? deviceAnnotations(shape) : {})].map((key) => [
    key,
    null,
  ]);
  const template = {
    metadata: { labels: { ...Object.fromEntries(former), ...labels } },
    spec: { ...spec.template.spec, bootstrap },
  };
  return {
    metadata: { annotations: { ...Object.fromEntries(stale), ...metadata.annotations } },
    spec: { ...spec, replicas, template },
  };
}
