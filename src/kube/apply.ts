import { eventually } from "../base/async.js";
import type { Context } from "../base/context.js";
import { CapdError, hasCode } from "../base/errors.js";
import type { Manifest } from "../base/objects.js";
import type { KubeClient } from "./client.js";
import { Discovery, type Served } from "./discovery.js";
import type { Located } from "./manifests.js";

export interface Applied {
  resource: Served;
  object: Manifest;
}

const FIRST = ["Namespace", "CustomResourceDefinition"];

/**
 * Applies objects in a workload cluster, in their order, after their namespaces and definitions. It waits for what
 * a moment brings: a new kind, a new namespace's ServiceAccount, a webhook.
 */
export async function applyInTurn(
  client: KubeClient,
  manifests: readonly Located[],
  { namespace, timeoutMs }: { namespace: string; timeoutMs: number },
  ctx: Context,
): Promise<Applied[]> {
  const deadline = ctx.clock.now() + timeoutMs;
  const ordered = manifests.toSorted(
    (a, b) => Number(FIRST.includes(b.object.kind)) - Number(FIRST.includes(a.object.kind)),
  );
  const defined = manifests.map(
    ({ object }) => (object.spec as { names?: { kind?: string } } | undefined)?.names?.kind,
  );
  let discovery = new Discovery(client);
  const apply = async ({ object }: Located): Promise<Applied> => {
    const resource = await discovery.find(object, ctx).catch((error: unknown) => {
      discovery = new Discovery(client);
      throw error;
    });
    if (!resource) {
      discovery = new Discovery(client);
      const code = defined.includes(object.kind) ? "ApiUnavailable" : "NotFound";
      throw new CapdError(code, `the cluster serves no such kind in ${object.apiVersion}`);
    }
    const stored = await client
      .apply(resource, asGiven(object, resource, namespace), ctx)
      .catch((error: unknown) => {
        const early = hasCode(error, "Forbidden") && /serviceaccount "default" not found/.test(error.message);
        throw early ? new CapdError("ApiUnavailable", error.message) : error;
      });
    return { resource, object: stored };
  };
  const applied: Applied[] = [];
  for (const each of ordered) {
    const patience = { codes: ["ApiUnavailable"], timeoutMs: deadline - ctx.clock.now() } as const;
    applied.push(
      await eventually(() => apply(each), patience, ctx).catch((error: unknown) =>
        Promise.reject(placed(each, error)),
      ),
    );
  }
  return applied;
}

function placed({ object, where }: Located, error: unknown): unknown {
  if (!hasCode(error, "ApiError", "ApiUnavailable", "Forbidden", "Conflict", "NotFound")) return error;
  return new CapdError(
    error.code,
    `${where}: ${object.kind} ${object.metadata.name}: ${reasonOf(object, error)}`,
    {
      remedy: "Correct it and apply again. The objects before it are in the cluster.",
    },
  );
}

/** In its namespace, and without what `kubectl get` adds, which would be taken for preconditions. */
export function asGiven(object: Manifest, { namespaced }: Served, namespace: string): Manifest {
  const { resourceVersion: _, uid: __, ...metadata } = { ...object.metadata, managedFields: undefined };
  return {
    ...object,
    metadata: { ...metadata, namespace: namespaced ? metadata.namespace || namespace : undefined },
  };
}

/** Why the server refuses an object. It may quote the value, which a Secret's reason goes without. */
export function reasonOf({ kind }: Manifest, { message }: CapdError): string {
  const reason = message.replace(
    /^admission webhook "[^"]*" denied the request: |^failed to create typed patch object \([^)]*\): /,
    "",
  );
  return kind === "Secret" ? reason.replace(/(: expected \w+), got .*/s, "$1") : reason;
}
