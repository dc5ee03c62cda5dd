import { join } from "node:path";
import { OURS } from "../../api/names.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { withLock } from "../../base/lock.js";
import { isDeleting, withSortedKeys } from "../../base/objects.js";
import { readTextFiles } from "../../base/text-files.js";
import { digest } from "../../base/text.js";
import type { Session } from "../host/session.js";
import { withPlane } from "../plane/open.js";
import { versionOf } from "../spec/check.js";
import { DEFAULT_VERSION, FIRST_DEFAULT_VERSION } from "../spec/defaults.js";
import type { ClusterInput, ClusterSpec } from "../spec/types.js";
import { findCluster } from "../view/find-cluster.js";
import { listClusters } from "../view/objects.js";
import { destroy } from "./temporary.js";
import { up } from "./up.js";

/** Makes the cluster anew if it was made from other options. One that the library did not make is never touched. */
export async function upAgain(
  session: Session,
  input: ClusterInput & { name: string },
  spec: ClusterSpec,
  ctx: Context,
  left: () => number,
): Promise<void> {
  const { name } = input;
  const mark = await reuseMark(input, spec);
  const work = async (ctx: Context): Promise<void> => {
    const existing = findCluster(
      await withPlane(session, "repair", ctx, (plane) => listClusters(plane, ctx)),
      {
        name,
      },
    );
    const made = existing?.metadata.annotations?.[OURS.reuse];
    if (existing && !made) {
      throw new CapdError("InvalidInput", `the cluster ${name} exists, and was not made to be reused`, {
        remedy: "Choose another name, or use `connectCluster`.",
      });
    }
    const version = existing?.spec?.topology?.version;
    const original = spec.version ? [spec.version] : [DEFAULT_VERSION, FIRST_DEFAULT_VERSION];
    const upgraded = version && !spec.manifests && !original.includes(version);
    if (existing && (made !== mark || upgraded || isDeleting(existing)))
      await destroy(session, { name }, left(), ctx);
    // An earlier run may have scaled it.
    const size = !spec.manifests &&
      spec.values.workers.length === 1 && {
        workers: spec.workers ?? 0,
        controlPlanes: spec.controlPlanes ?? 1,
      };
    await up(session, { ...spec, ...size, annotations: { [OURS.reuse]: mark }, waitMs: left() }, ctx);
  };
  await withLock(join(session.home, `reuse-${name}`), work, ctx, () =>
    session.progress.phase(`Waiting for another test to start ${name}`),
  );
}

/** Clusters of earlier releases hold it too, so the names and values that go into it are a stored format. */
export async function reuseMark(input: ClusterInput, { groups, values }: ClusterSpec): Promise<string> {
  const { name, controlPlanes, workers, cni, providers = [], coreVersion, files = [] } = input;
  const options = {
    name,
    controlPlanes,
    workers,
    cni,
    providers,
    coreVersion,
    files,
    groups,
    version: versionOf(input),
    outfit: values,
    kubeconfig: false,
    temporary: true,
  };
  const paths = cni === undefined || ["builtin", "none"].includes(cni) ? files : [...files, cni];
  return digest([withSortedKeys(options), (await readTextFiles(paths)).map(({ text }) => text)]);
}
