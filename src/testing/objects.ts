import { allSettled } from "../base/async.js";
import type { Context } from "../base/context.js";
import { CapdError, ignoring } from "../base/errors.js";
import { keyOf } from "../base/objects.js";
import { readTextFiles } from "../base/text-files.js";
import { pairs } from "../base/text.js";
import { pollUntil } from "../base/watch.js";
import { applyInTurn } from "../kube/apply.js";
import { objectPath, type KubeClient } from "../kube/client.js";
import { Discovery, type Served } from "../kube/discovery.js";
import { parseManifests, type Located } from "../kube/manifests.js";
import { PODS } from "../kube/pods.js";
import { conditionLack, failureOf, lackOf } from "./readiness.js";
import type { KubernetesObject, Query, Source, WaitOptions } from "./types.js";

/** Applying, finding and waiting for objects of any kind. */

const REMEDY = "Mend what it names, or give the call a longer timeoutMs.";

const nameOf = ({ kind, metadata }: KubernetesObject): string => `${kind} ${keyOf(metadata)}`;

async function read(source: Source, index: number): Promise<Located[]> {
  if (typeof source !== "string") return parseManifests(JSON.stringify(source), `object ${index + 1}`);
  const files = source.includes("\n")
    ? [{ source: `text ${index + 1}`, text: source }]
    : await readTextFiles([source]);
  return files.flatMap((file) => parseManifests(file.text, file.source));
}

export async function apply(
  client: KubeClient,
  sources: readonly Source[],
  { namespace = "default", wait = true }: { namespace?: string; wait?: boolean },
  ctx: Context,
  left: () => number,
): Promise<KubernetesObject[]> {
  const manifests = (await allSettled(sources.map(read))).flat();
  const applied = await applyInTurn(client, manifests, { namespace, timeoutMs: left() }, ctx);
  const look = async (): Promise<string[]> => {
    const lacks = applied.map(async (entry) => {
      if (!lackOf(entry.object)) return [];
      const latest = await client.get(entry.resource, entry.object.metadata, ctx);
      // A Job may be deleted as soon as it has finished.
      if (!latest) return entry.object.kind === "Job" ? [] : [`${nameOf(entry.object)}: it was deleted`];
      entry.object = { ...latest };
      return unready(client, entry.object, ctx);
    });
    return (await allSettled(lacks)).flat();
  };
  if (wait)
    await pollUntil(look, { goal: "what was applied is not ready", timeoutMs: left(), remedy: REMEDY }, ctx);
  return applied.map(({ object }) => object);
}

/** With the troubles of its Pods, which are what a reader wants to know. */
async function unready(client: KubeClient, object: KubernetesObject, ctx: Context): Promise<string[]> {
  const [lack, failure] = [lackOf(object), failureOf(object)];
  if (!lack) return [];
  const labelSelector = pairs(object.spec?.selector?.matchLabels ?? {});
  const selection = { namespace: object.metadata.namespace, labelSelector };
  const pods = labelSelector ? (await client.list(PODS, selection, ctx)).items : [];
  const troubles = pods.flatMap((pod) => lackOf(pod)?.replace(/^/, `  ${nameOf(pod)}: `) ?? []).slice(0, 3);
  if (!failure) return [`${nameOf(object)}: ${lack}`, ...troubles];
  throw new CapdError("CommandFailed", [`${nameOf(object)} has failed: ${failure}`, ...troubles].join("\n"), {
    remedy: "`podLogs` gives a Pod's output.",
  });
}

export async function findKind(
  client: KubeClient,
  { apiVersion, kind }: Query,
  ctx: Context,
): Promise<Served> {
  const discovery = new Discovery(client);
  const direct = await discovery.find({ apiVersion: apiVersion ?? "v1", kind }, ctx);
  if (direct) return direct;
  const groups = apiVersion ? [] : await discovery.kindsOf(() => true, ctx, { lenient: true });
  const found = groups.filter((served) => served.kind === kind);
  if (found[0] && found.length === 1) return found[0];
  const versions = found.map((served) => served.apiVersion).join(" or ");
  throw new CapdError(
    versions ? "Usage" : "NotFound",
    versions
      ? `there are several kinds ${kind}`
      : `there is no kind ${kind}${apiVersion ? ` in ${apiVersion}` : ""}`,
    {
      remedy: versions
        ? `Give the apiVersion ${versions}.`
        : "Spell it as a manifest does, such as Deployment, and apply its definition first.",
    },
  );
}

export async function list(
  client: KubeClient,
  served: Served,
  query: Query,
  ctx: Context,
): Promise<KubernetesObject[]> {
  const { name, labelSelector, namespace = "default" } = query;
  const selection = {
    namespace: served.namespaced && namespace !== "*" ? namespace : undefined,
    labelSelector,
    fieldSelector: name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`,
  };
  return (await client.list(served, selection, ctx).catch(ignoring("NotFound")))?.items ?? [];
}

export async function waitFor(
  client: KubeClient,
  query: Query,
  { until = "ready", count = 1 }: WaitOptions,
  ctx: Context,
  left: () => number,
): Promise<KubernetesObject[]> {
  const served = await findKind(client, query, ctx);
  const subject = [query.kind, query.name, query.labelSelector && `with ${query.labelSelector}`]
    .filter(Boolean)
    .join(" ");
  const lacks = async (object: KubernetesObject): Promise<string[]> => {
    if (until === "ready") return unready(client, object, ctx);
    const lack =
      typeof until === "function"
        ? !until(object) &&
          `it fails the test, with the status ${JSON.stringify(object.status ?? {}).slice(0, 400)}`
        : until === "deleted"
          ? "it still exists"
          : conditionLack(object, until);
    return lack ? [`${nameOf(object)}: ${lack}`] : [];
  };
  let found: KubernetesObject[] = [];
  const look = async (): Promise<string[]> => {
    found = await list(client, served, query, ctx);
    const few = until !== "deleted" && found.length < count ? [`${found.length} of ${count} exist`] : [];
    return [...few, ...(await allSettled(found.map(lacks))).flat()];
  };
  const goal = `${subject} is not ${typeof until === "function" ? "as wanted" : until}`;
  await pollUntil(look, { goal, timeoutMs: left(), remedy: REMEDY }, ctx);
  return found;
}

/** Its controller may make another of the same name or labels, so this waits for just those that it deleted. */
export async function remove(
  client: KubeClient,
  query: Query,
  ctx: Context,
  left: () => number,
): Promise<void> {
  if (!query.name && !query.labelSelector)
    throw new CapdError("Usage", `that would delete every ${query.kind}`, {
      remedy: "Give a name or a labelSelector.",
    });
  const served = await findKind(client, query, ctx);
  const uidOf = ({ metadata }: KubernetesObject): unknown => (metadata as { uid?: string }).uid;
  const doomed = await list(client, served, query, ctx);
  // A Job would leave its Pods otherwise.
  const body = { propagationPolicy: "Background" };
  await allSettled(
    doomed.map(({ metadata }) =>
      client.transport
        .text({ method: "DELETE", path: objectPath(served, metadata), body }, ctx)
        .catch(ignoring("NotFound")),
    ),
  );
  const look = async (): Promise<string[]> =>
    (await list(client, served, query, ctx))
      .filter((object) => doomed.some((each) => uidOf(each) === uidOf(object)))
      .map((object) => `${nameOf(object)}: it still exists`);
  await pollUntil(look, { goal: "not all is deleted", timeoutMs: left(), remedy: REMEDY }, ctx);
}
