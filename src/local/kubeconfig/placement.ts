import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Access } from "../../kube/kubeconfig.js";
import { readState } from "../host/state.js";
import type { Session } from "../host/session.js";
import * as user from "./contexts.js";
import { owns, type Owner } from "./entries.js";
import { isNoFile, removeIfEmpty } from "./file.js";
import { readPlacements, withPlacements, type ContextChoice, type Placement, type Save } from "./record.js";

/** The life of a cluster's context, from `up` to `down`, wherever the user has asked for it. */

type Where = Pick<Session, "home" | "env">;

function chosen(choice: ContextChoice, before: ContextChoice | undefined): ContextChoice {
  const kubeconfig = choice.kubeconfig ? resolve(choice.kubeconfig) : choice.kubeconfig;
  // To name a context is to ask for one.
  const kept = choice.context && before?.kubeconfig === false ? undefined : before?.kubeconfig;
  return { kubeconfig: kubeconfig ?? kept, context: choice.context ?? before?.context };
}

async function checkForm({ kubeconfig, context }: ContextChoice, clusters: number): Promise<void> {
  const refuse = (problem: string, remedy: string): CapdError => new CapdError("Usage", problem, { remedy });
  if (typeof kubeconfig === "string" && (["", "-"].includes(kubeconfig) || (await isNoFile(kubeconfig)))) {
    throw refuse(
      `--kubeconfig takes the path of a file, which ${JSON.stringify(kubeconfig)} is not`,
      "Name a file, or give --no-kubeconfig and print one with `capd kubeconfig`.",
    );
  }
  if (context === undefined) return;
  if (kubeconfig === false)
    throw refuse("with --no-kubeconfig there is no context for --context to name", "Give one or the other.");
  if (!/^[^\p{C}\s-][^\p{C}]{0,252}$/u.test(context)) {
    throw refuse(
      `${JSON.stringify(context)} is not a valid name for a context`,
      "Use 1 to 253 printable characters, and begin with no space or hyphen.",
    );
  }
  if (clusters > 1) {
    throw refuse(
      `--context names one context, and the files hold ${clusters} clusters`,
      "Leave it out, or bring them up one at a time.",
    );
  }
}

/** Rejects now if placing would later. A cluster with no namespace may be in any. */
export async function checkPlacement(
  { home, env }: Where,
  clusters: readonly { name: string; namespace?: string }[],
  choice: ContextChoice,
): Promise<void> {
  await checkForm(choice, clusters.length);
  // With no plane, every entry is someone else's.
  const plane = (await readState(home))?.id ?? "";
  const placements = await readPlacements(home);
  for (const { name, namespace } of clusters) {
    const owner = { plane, namespace, cluster: name };
    const before = placements.find((placement) => owns(owner, placement));
    const { kubeconfig: path, context } = chosen(choice, before);
    if (path !== false) await user.checkUserKubeconfig(env, owner, { path, context });
  }
}

/** Notes the choice, and with `access` merges the context. Resolves to where that went, if anywhere. */
export function placeContext(
  { home, env }: Where,
  owner: Owner,
  choice: ContextChoice,
  access: Access | undefined,
  ctx: Context,
): Promise<user.Merged | undefined> {
  return withPlacements(
    home,
    async (placements, save, ctx) => {
      const before = placements.find((placement) => owns(owner, placement));
      const { kubeconfig, context } = chosen(choice, before);
      const note = (files: Placement["files"]): Promise<void> =>
        save([...placements.filter((each) => each !== before), { ...owner, kubeconfig, context, files }]);
      const files = before?.files ?? [];
      if (!access || kubeconfig === false) return note(files).then(() => undefined);

      const destination = { path: kubeconfig, context };
      const path = resolve(user.targetPath(env, destination));
      const made =
        (kubeconfig !== undefined && !existsSync(path)) ||
        placements.some((each) => each.files.some((file) => file.path === path && file.made));
      await note([...files.filter((file) => file.path !== path), { path, ...(made && { made }) }]);
      return user.mergeContext(env, owner, access, ctx, destination);
    },
    ctx,
  );
}

/** For a cluster that is back, perhaps at another port. A failure is a warning, since the cluster runs either way. */
export async function refreshContexts(
  { home }: Where,
  owner: Owner,
  access: Access,
  ctx: Context,
): Promise<void> {
  const warn = (err: unknown): void => ctx.log.warn({ err }, `cannot update the context of ${owner.cluster}`);
  const placements = await readPlacements(home).catch(warn);
  for (const { path } of placements?.find((placement) => owns(owner, placement))?.files ?? [])
    await user.refreshContext(path, owner, access, ctx).catch(warn);
}

/**
 * Removes the contexts that match from the files that they went to. A failure is a warning, and that file stays
 * in the record for the next call.
 */
export async function forgetPlacements({ home }: Where, wanted: Partial<Owner>, ctx: Context): Promise<void> {
  const work = async (placements: Placement[], save: Save, ctx: Context): Promise<void> => {
    const remaining = placements.filter((placement) => !owns(wanted, placement));
    for (const { plane, namespace, cluster, files } of placements.filter((each) => owns(wanted, each))) {
      const owner = { plane, namespace, cluster };
      const failed = [];
      for (const file of files) {
        if (!(await user.forgetContextsIn(file.path, owner, ctx))) failed.push(file);
        else if (file.made) await removeIfEmpty(file.path, ctx);
      }
      if (failed.length > 0) remaining.push({ ...owner, files: failed });
    }
    await save(remaining);
  };
  try {
    // The lock would make CAPD_HOME.
    if ((await readPlacements(home)).some((placement) => owns(wanted, placement)))
      await withPlacements(home, work, ctx);
  } catch (error) {
    ctx.signal.throwIfAborted();
    ctx.log.warn({ err: error }, "cannot remove contexts from the files that they went to");
  }
}
