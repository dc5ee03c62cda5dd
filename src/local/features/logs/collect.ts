import { CLUSTERS, MACHINE_POOLS, MACHINES, type Cluster } from "../../../api/core.js";
import { CORE, poolLabelValue } from "../../../api/names.js";
import { allSettled, Limiter } from "../../../base/async.js";
import type { Context } from "../../../base/context.js";
import { LABEL } from "../../../base/labels.js";
import { ofKind, type KubeObject, type Resource } from "../../../base/objects.js";
import { formatYaml } from "../../../base/yaml.js";
import { redactorOf } from "../../../base/redact.js";
import { EVENTS, NODES, SECRETS } from "../../../kube/builtins.js";
import { KubeClient } from "../../../kube/client.js";
import { Discovery } from "../../../kube/discovery.js";
import { PODS } from "../../../kube/pods.js";
import type { Container } from "../../../runtime/types.js";
import { workloadClient } from "../../plane/access.js";
import type { Plane } from "../../plane/connect.js";
import { claimedContainers } from "../../view/containers.js";
import { requireCluster, type Choice } from "../../view/find-cluster.js";
import { listAll } from "../../view/objects.js";
import { collectContainer, type Collection } from "./containers.js";
import { secretsOnHost } from "./host-secrets.js";
import { Report } from "./report.js";
import { secretsInObject, withoutSecrets } from "./secrets.js";

const WORKLOAD_KINDS: readonly Resource[] = [NODES, PODS, EVENTS, SECRETS];
const CONTAINERS_AT_ONCE = 4;

export async function collectInto(
  report: Report,
  plane: Omit<Plane, "parts">,
  choice: Choice,
  ctx: Context,
): Promise<Report> {
  const { session, state, engine } = plane;
  session.progress.phase("Collecting logs");

  const objects = await report.attempt(
    "the plane's objects",
    () => planeObjects(plane.client, report, ctx),
    ctx,
  );
  const all = ofKind(objects ?? [], CLUSTERS);
  const clusters = choice === "all" || !objects ? all : [requireCluster(all, choice)];
  const workloads = await allSettled(
    clusters.map((cluster) =>
      report.attempt(
        `${cluster.metadata.name}'s own objects`,
        () => workloadObjects(plane, cluster, ctx),
        ctx,
      ),
    ),
  );
  const secrets = [
    ...(await secretsOnHost(session, state, report, ctx)),
    ...secretsInObject([objects, workloads]),
  ];
  const collection = { runtime: engine.runtime, report, redact: redactorOf(secrets) };

  const namespaces = new Set(clusters.map(({ metadata }) => metadata.namespace));
  const shown = (objects ?? []).filter(
    ({ metadata }) => choice === "all" || namespaces.has(metadata.namespace),
  );
  await addObjects(collection, ["plane"], shown, ctx);
  for (const [index, { metadata }] of clusters.entries())
    await addObjects(
      collection,
      ["clusters", metadata.namespace ?? "", metadata.name],
      workloads[index] ?? [],
      ctx,
    );

  const containers = await engine.runtime.list({ [LABEL.cluster]: true }, ctx);
  const ofClusters = objects
    ? clusters.flatMap((cluster) =>
        claimedContainers(objects, containers, cluster).map((container) => ({
          container,
          under: ["clusters", cluster.metadata.namespace ?? "", cluster.metadata.name],
          knowsSecrets: hasDataOf(container, cluster, objects),
        })),
      )
    : containers
        .filter(
          ({ labels }) =>
            labels[LABEL.plane] === state.id && (choice === "all" || labels[LABEL.cluster] === choice.name),
        )
        .map((container) => ({
          container,
          under: ["clusters", container.labels[LABEL.namespace] ?? "", container.labels[LABEL.cluster] ?? ""],
          knowsSecrets: false,
        }));
  const parts = await engine.runtime.list({ [LABEL.plane]: state.id, [LABEL.part]: true }, ctx);
  const limiter = new Limiter(CONTAINERS_AT_ONCE);
  await allSettled(
    [...ofClusters, ...parts.map((container) => ({ container, under: ["plane"], knowsSecrets: false }))].map(
      ({ container, ...place }) =>
        limiter.run(() => collectContainer(collection, container, place, ctx), ctx),
    ),
  );
  report.missing.splice(0, Infinity, ...report.missing.map((line) => collection.redact(line)).toSorted());
  if (report.missing.length > 0)
    await report.add(["missing.txt"], async () => `${report.missing.join("\n")}\n`, String, ctx);
  report.files.sort();
  return report;
}

/** Without the Secrets nothing is given, and without any other kind the rest. */
async function planeObjects(client: KubeClient, report: Report, ctx: Context): Promise<KubeObject[]> {
  const secrets = await listAll(client, [SECRETS], ctx);
  const kinds = await new Discovery(client).kindsOf((group) => group.endsWith("cluster.x-k8s.io"), ctx);
  const listings = [EVENTS, ...kinds].map((kind) =>
    report.attempt(`the plane's ${kind.plural}`, () => listAll(client, [kind], ctx), ctx),
  );
  return [...secrets, ...(await allSettled(listings)).flatMap((items) => items ?? [])];
}

async function workloadObjects(
  plane: Omit<Plane, "parts">,
  cluster: Cluster,
  ctx: Context,
): Promise<KubeObject[]> {
  using client = await workloadClient(plane, cluster, ctx);
  return await listAll(client, WORKLOAD_KINDS, ctx);
}

async function addObjects(
  { report, redact }: Collection,
  under: readonly string[],
  objects: readonly KubeObject[],
  ctx: Context,
): Promise<void> {
  for (const kind of new Set(objects.map((object) => object.kind))) {
    const cleaned = objects
      .filter((object) => object.kind === kind)
      .map((object) => withoutSecrets(object, redact));
    await report.add([...under, "objects", `${kind}.yaml`], async () => formatYaml(...cleaned), String, ctx);
  }
}

/** Whether the Secret that its node was bootstrapped from is still there. */
function hasDataOf(
  { labels }: Container,
  { metadata: { namespace } }: Cluster,
  objects: readonly KubeObject[],
): boolean {
  const near = objects.filter(({ metadata }) => metadata.namespace === namespace);
  const machine = ofKind(near, MACHINES).find(
    ({ spec }) => spec.infrastructureRef.name === labels[LABEL.machine],
  );
  const pool = ofKind(near, MACHINE_POOLS).find(
    ({ metadata }) => poolLabelValue(metadata.name) === machine?.metadata.labels?.[CORE.poolName],
  );
  const name =
    machine?.spec.bootstrap?.dataSecretName || pool?.spec.template?.spec?.bootstrap?.dataSecretName;
  return ofKind(near, SECRETS).some(({ metadata }) => metadata.name === name);
}
