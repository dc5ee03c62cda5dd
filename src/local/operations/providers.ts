import { stat } from "node:fs/promises";
import { allSettled, eventually } from "../../base/async.js";
import { pause, type Context } from "../../base/context.js";
import { CapdError, explain, ignoring, toCapdError } from "../../base/errors.js";
import { anyVersion } from "../../base/objects.js";
import { redactorOf, secretsOfVariables } from "../../base/redact.js";
import { lines } from "../../base/streams.js";
import { listed } from "../../base/watch.js";
import { providerViews, type ProviderView } from "../features/providers/list.js";
import { describeObject, hasFinalizer, objectsOfProviders } from "../features/providers/objects.js";
import { connectEngine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { readState, withPlaneLock } from "../host/state.js";
import { deleteWebhooks, uninstall } from "../plane/components/uninstall.js";
import { ensurePlane } from "../plane/ensure.js";
import { withPlane } from "../plane/open.js";
import { Parts } from "../plane/parts.js";
import { BUILT_IN_PROVIDERS, forgetProvider, readProvider } from "../providers/sources.js";

export type { ProviderView };

export interface AddRequest {
  files: readonly string[];
  /** Of the engine: the plane's providers are to reach these too. */
  networks?: readonly string[];
}

const WATCH_MS = 500;
/** The API server goes on calling a webhook for a moment after its deletion. */
const WEBHOOK_GONE = { codes: ["ApiUnavailable"], timeoutMs: 30_000 } as const;

async function partsOf(session: Session, ctx: Context): Promise<Parts | undefined> {
  const state = await readState(session.home);
  return state && new Parts((await connectEngine(session, ctx)).runtime, state.id, session.env);
}

/** It repairs nothing, so that it shows what is wrong. */
export async function listProviders(session: Session, ctx: Context): Promise<ProviderView[]> {
  const parts = await partsOf(session, ctx);
  return parts ? providerViews(session.home, parts, ctx) : [];
}

export function noSuchProvider(name: string, known: readonly string[]): CapdError {
  return new CapdError("NotFound", `the management plane has no provider ${name}`, {
    remedy: known.length > 0 ? `It has ${known.join(", ")}.` : "Start it with `capd provider add FILE`.",
  });
}

async function requireProvider(session: Session, name: string, ctx: Context): Promise<[Parts, ProviderView]> {
  const parts = await partsOf(session, ctx);
  const views = parts ? await providerViews(session.home, parts, ctx) : [];
  const view = views.find((each) => each.name === name);
  if (parts && view) return [parts, view];
  throw noSuchProvider(
    name,
    views.map((each) => each.name),
  );
}

/** Starts the plane if need be. One whose file or image has changed is replaced. */
export async function addProviders(
  session: Session,
  { files, networks }: AddRequest,
  ctx: Context,
): Promise<ProviderView[]> {
  const providers = await allSettled(files.map((path) => readProvider(path, session.env)));
  await ensurePlane(session, await connectEngine(session, ctx), { providers, networks }, ctx);
  return (await listProviders(session, ctx)).filter(({ name }) =>
    providers.some((each) => each.name === name),
  );
}

/** Adds them again whenever a file or an image changes, until `ctx` ends. A failure waits for the next change. */
export async function watchProviders(
  session: Session,
  request: AddRequest,
  onAdded: (views: ProviderView[]) => void,
  ctx: Context,
): Promise<void> {
  const { runtime } = await connectEngine(session, ctx);
  const read = new Map<string, { written: number; images: string[] }>();
  const look = async (path: string): Promise<unknown> => {
    const written = (await stat(path)).mtimeMs;
    const known = read.get(path);
    const { images } = known?.written === written ? known : await readProvider(path, session.env);
    read.set(path, { written, images });
    return [written, await allSettled(images.map((image) => runtime.imageId(image, ctx)))];
  };
  for (let running: string | undefined; !ctx.signal.aborted; await pause(WATCH_MS, ctx)) {
    const latest = JSON.stringify(
      await allSettled(request.files.map((path) => look(path).catch(() => null))),
    );
    if (latest === running) continue;
    running = latest;
    await addProviders(session, request, ctx).then(onAdded, (error: unknown) => {
      if (!ctx.signal.aborted) ctx.log.warn({}, explain(toCapdError(error)));
    });
  }
}

/** Of its latest boot, with secrets removed. */
export async function providerLogs(
  session: Session,
  { name, follow }: { name: string; follow?: boolean },
  print: (line: string) => void,
  ctx: Context,
): Promise<void> {
  const [{ runtime }, { container, state }] = await requireProvider(session, name, ctx);
  if (!container || state === "on-host")
    throw new CapdError(
      "NotRunning",
      `the provider ${name} ${container ? "runs on a host" : "has no container"}`,
      {
        remedy: container ? "Its log is where that process was started." : "`capd up --plane-only` makes it.",
      },
    );
  const redact = redactorOf([secretsOfVariables(session.env)]);
  for await (const line of lines(await runtime.logs(container, { from: "boot", follow }, ctx)))
    print(redact(line));
}

/** Resolves to whether a built-in one has its place back. That keeps the kinds, and so their objects. */
export async function removeProvider(
  session: Session,
  { name, force }: { name: string; force?: boolean },
  ctx: Context,
): Promise<boolean> {
  const [parts, { added, state }] = await requireProvider(session, name, ctx);
  if (state === "on-host")
    throw new CapdError("Conflict", `the provider ${name} runs on a host`, {
      remedy: "End its `capd provider run` first.",
    });
  if (!added)
    throw new CapdError("InvalidInput", `the provider ${name} is built in`, {
      remedy: "Replace it by adding one of that name, or remove the plane with `capd down --all`.",
    });
  if (BUILT_IN_PROVIDERS.includes(name)) {
    await withPlaneLock(session, async (locked) => forgetProvider(session.home, name, locked), ctx);
    await ensurePlane(session, await connectEngine(session, ctx), { providers: [], existing: true }, ctx);
    return true;
  }
  // As it is, since a repair would fail on the very provider that is to go.
  await withPlane(session, "as-is", ctx, async (plane) => {
    if (!plane) return forgetProvider(session.home, name, ctx);
    const { client } = plane;
    const objects = await objectsOfProviders(client, `in (${name})`, ctx);
    if (objects.length > 0 && !force)
      throw new CapdError(
        "Conflict",
        listed(`the provider ${name} still has objects`, objects.map(describeObject)),
        {
          remedy: "Delete them first. --force drops them, and leaves whatever they stand for.",
        },
      );
    const work = async (locked: Context): Promise<void> => {
      session.progress.phase(`Removing ${name}`);
      await parts.runtime.remove(parts.nameOf(name), locked);
      await deleteWebhooks(client, name, [], locked);
      const patch = { metadata: { finalizers: null } };
      for (const { kind, object } of (await objectsOfProviders(client, `in (${name})`, locked)).filter(
        hasFinalizer,
      ))
        await eventually(
          () => client.patch(kind, anyVersion(object), patch, locked).catch(ignoring("NotFound")),
          WEBHOOK_GONE,
          locked,
        );
      await uninstall(client, name, locked);
      forgetProvider(session.home, name, locked);
    };
    await withPlaneLock(session, work, ctx);
  });
  return false;
}
