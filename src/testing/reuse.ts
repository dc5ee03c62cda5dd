import { join } from "node:path";
import { OURS } from "../api/names.js";
import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { isDeleting, isRecord } from "../base/objects.js";
import { digest } from "../base/text.js";
import { checkVersion, DEFAULT_VERSION } from "../local/spec/defaults.js";
import { findCluster, listClusters } from "../local/view/objects.js";
import { up, type UpRequest } from "../local/operations/up.js";
import { withLock } from "../base/lock.js";
import { readTextFiles } from "../base/text-files.js";
import { readingPlane } from "../local/plane/resume.js";
import type { Session } from "../local/host/session.js";
import { destroy } from "./reap.js";

/** Makes the cluster anew if it was made from other options. One that the library did not make is never touched. */
export async function upAgain(
  session: Session,
  request: UpRequest & { name: string },
  ctx: Context,
  left: () => number,
): Promise<void> {
  const { name } = request;
  const cni = request.cni === undefined || ["builtin", "none"].includes(request.cni) ? [] : [request.cni];
  const texts = (await readTextFiles([...request.files, ...cni])).map(({ text }) => text);
  const mark = digest([sorted({ ...request, waitMs: undefined }), texts]);
  const work = async (ctx: Context): Promise<void> => {
    const existing = findCluster(await readingPlane(session, (plane) => listClusters(plane, ctx), ctx), {
      name,
    });
    const made = existing?.metadata.annotations?.[OURS.reuse];
    if (existing && !made) {
      throw new CapdError("InvalidInput", `the cluster ${name} exists, and was not made to be reused`, {
        remedy: "Choose another name, or use `connectCluster`.",
      });
    }
    const version = existing?.spec?.topology?.version;
    const upgraded =
      version && request.files.length === 0 && version !== checkVersion(request.version ?? DEFAULT_VERSION);
    if (existing && (made !== mark || upgraded || isDeleting(existing)))
      await destroy(session, { name }, left(), ctx);
    // An earlier run may have scaled it.
    const size = request.files.length === 0 &&
      request.outfit?.workers.length === 1 && {
        workers: request.workers ?? 0,
        controlPlanes: request.controlPlanes ?? 1,
      };
    await up(session, { ...request, ...size, annotations: { [OURS.reuse]: mark }, waitMs: left() }, ctx);
  };
  await withLock(join(session.home, `reuse-${name}`), work, ctx, () =>
    session.progress.phase(`Waiting for another test to start ${name}`),
  );
}

/** With the keys of each mapping in order. */
function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.keys(value)
      .toSorted()
      .map((key) => [key, sorted(value[key])]),
  );
}
