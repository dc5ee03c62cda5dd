import { CLUSTER_CLASSES, CLUSTERS } from "../../api/core.js";
import { allSettled } from "../../base/async.js";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { isKind, type Manifest } from "../../base/objects.js";
import { packagePath } from "../../base/package.js";
import { readTextFile } from "../../base/text-files.js";
import { asGiven, reasonOf } from "../../kube/apply.js";
import { NAMESPACES } from "../../kube/builtins.js";
import type { KubeClient } from "../../kube/client.js";
import { Discovery, type Served } from "../../kube/discovery.js";
import { parseManifests, type Located } from "../../kube/manifests.js";

const REFUSALS = ["ApiError", "Forbidden", "Conflict", "NotFound"] as const;

interface Resolved extends Located {
  resource: Served;
}

async function resolve(
  client: KubeClient,
  manifests: readonly Located[],
  namespace: string,
  ctx: Context,
): Promise<Resolved[]> {
  const discovery = new Discovery(client);
  const one = async ({ object, where }: Located): Promise<Resolved> => {
    const resource = await discovery.find(object, ctx);
    if (!resource) {
      throw new CapdError(
        "NotFound",
        `${where}: the management plane serves no ${object.kind} in ${object.apiVersion}`,
        {
          remedy: "Check its kind and apiVersion, or add its provider with --provider.",
        },
      );
    }
    return { object: asGiven(object, resource, namespace), where, resource };
  };
  return allSettled(manifests.map(one));
}

/** Applies objects of our own or a provider's, side by side. Those without a namespace go to `default`. */
export async function applyAll(
  client: KubeClient,
  manifests: readonly Located[],
  ctx: Context,
): Promise<void> {
  const resolved = await resolve(client, manifests, "default", ctx);
  await allSettled(resolved.map(({ resource, object }) => client.apply(resource, object, ctx)));
}

/**
 * Applies a user's objects, all or none: each is tried first, and every refusal is reported with its place.
 * Namespaces that they need are made. Resolves to the objects as stored.
 */
export async function applyChecked(
  client: KubeClient,
  manifests: readonly Located[],
  namespace: string,
  ctx: Context,
): Promise<Manifest[]> {
  const resolved = await resolve(client, manifests, namespace, ctx);
  // From here on it takes a moment, and half of it would leave objects that no Cluster owns.
  const whole = uninterruptible(ctx);
  const undo: (() => Promise<unknown>)[] = [];
  try {
    for (const name of new Set(resolved.flatMap(({ object }) => object.metadata.namespace ?? []))) {
      if (await client.get(NAMESPACES, { name }, whole)) continue;
      await client.create(NAMESPACES, { metadata: { name } }, whole);
      undo.push(() => client.delete(NAMESPACES, { name }, whole));
    }
    const early = await newClasses(client, resolved, whole);
    // Classes first: core refuses that if another command has made a Cluster of one, and then its templates stay too.
    undo.push(async () => {
      for (const { resource, object } of early) await client.delete(resource, object.metadata, whole);
    });
    // The rehearsal reports a refusal.
    await allSettled(
      early.map(({ resource, object }) => client.apply(resource, object, whole).catch(ignoring(...REFUSALS))),
    );
    await rehearse(client, resolved, whole);
  } catch (error) {
    await allSettled(undo.map((step) => step().catch(ignoring(...REFUSALS))));
    throw error;
  }
  // Clusters come last, so that core finds what they refer to at its first look.
  const apply = (wanted: boolean): Promise<Manifest[]> =>
    allSettled(
      resolved
        .filter(({ object }) => isKind(object, CLUSTERS) === wanted)
        .map(({ resource, object }) => client.apply(resource, object, whole)),
    );
  return [...(await apply(false)), ...(await apply(true))];
}

/** The templates that a ClusterClass refers to, as `KIND/NAME`. */
function templatesIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  const { kind, name } = value as Record<string, unknown>;
  const isReference = typeof kind === "string" && typeof name === "string";
  return isReference ? [`${kind}/${name}`] : Object.values(value).flatMap(templatesIn);
}

/**
 * The ClusterClasses that are not stored yet, then their templates. They go ahead of the rehearsal: core looks for a
 * Cluster's class for 4 seconds, and without it checks none of the Cluster's variables. There are none if one of
 * those templates is stored already, since removing the class again would remove that too.
 */
async function newClasses(
  client: KubeClient,
  resolved: readonly Resolved[],
  ctx: Context,
): Promise<Resolved[]> {
  const absent = async (some: readonly Resolved[]): Promise<Resolved[]> => {
    const stored = await allSettled(
      some.map(({ resource, object }) => client.get(resource, object.metadata, ctx)),
    );
    return some.filter((_, index) => !stored[index]);
  };
  const classes = await absent(resolved.filter(({ object }) => isKind(object, CLUSTER_CLASSES)));
  const idOf = ({ object: { kind, metadata } }: Resolved): string =>
    `${metadata.namespace}/${kind}/${metadata.name}`;
  const wanted = classes.flatMap(({ object }) =>
    templatesIn(object.spec).map((id) => `${object.metadata.namespace}/${id}`),
  );
  const templates = await absent(resolved.filter((each) => wanted.includes(idOf(each))));
  return wanted.every((id) => templates.map(idOf).includes(id)) ? [...classes, ...templates] : [];
}

async function rehearse(client: KubeClient, resolved: readonly Resolved[], ctx: Context): Promise<void> {
  const refusal = async ({ resource, object, where }: Resolved, index: number): Promise<string[]> => {
    const { name, namespace } = object.metadata;
    const twin = resolved
      .slice(0, index)
      .find(
        (other) =>
          isKind(other.object, resource) &&
          other.object.metadata.name === name &&
          other.object.metadata.namespace === namespace,
      );
    if (twin) return [`${where}: ${object.kind} ${name} is already defined at ${twin.where}`];
    try {
      await client.apply(resource, object, ctx, { dryRun: true });
      return [];
    } catch (error) {
      if (!hasCode(error, ...REFUSALS)) throw error;
      return [`${where}: ${object.kind} ${name}: ${reasonOf(object, error)}`];
    }
  };
  const refusals = (await allSettled(resolved.map(refusal))).flat();
  if (refusals.length === 0) return;
  throw new CapdError("InvalidInput", refusals.join("\n"), {
    remedy: "Correct this and run the command again. Nothing was created.",
  });
}

/** One of our ClusterClasses, with its templates. */
export async function classObjects(name: string): Promise<Located[]> {
  const { text, source } = await readTextFile(packagePath(`templates/clusterclass-${name}.yaml`));
  return parseManifests(text, source);
}

/** Applies it in `default`. */
export async function applyClass(client: KubeClient, name: string, ctx: Context): Promise<void> {
  await applyAll(client, await classObjects(name), ctx);
}
