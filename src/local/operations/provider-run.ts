import { join } from "node:path";
import { scope, sleep, uninterruptible, untilAborted, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { removeWhole } from "../../base/files.js";
import { randomId } from "../../base/text.js";
import { prepareProcess, runProcess, type HostProcess } from "../features/providers/host-process.js";
import { startRelay, type Relay } from "../features/providers/relay.js";
import { serveTunnel } from "../features/providers/tunnel.js";
import { connectEngine } from "../host/engine.js";
import { providersDirectory } from "../host/home.js";
import type { Session } from "../host/session.js";
import { readState } from "../host/state.js";
import { applyExtensionConfigs } from "../plane/components/runner.js";
import type { Plane } from "../plane/connect.js";
import { ensurePlane } from "../plane/ensure.js";
import { withPlane } from "../plane/open.js";
import { isRelay } from "../plane/parts.js";
import { isProviderName } from "../providers/provider.js";
import {
  loadProviders,
  providerNames,
  readProvider,
  settingOf,
  type ProviderSource,
} from "../providers/sources.js";
import { noSuchProvider } from "./providers.js";

export type { HostProcess };

export interface RunRequest {
  /** The name of one of the plane's, or a components file. That is not kept. */
  provider: string;
  /** With none, the user starts the process. */
  command: readonly string[];
  /** Whether the Deployment's arguments follow the command's own. */
  args: boolean;
  networks?: readonly string[];
}

const LOOK_MS = 2000;

/** Until the command or `ctx` ends. Then the plane's own copy is back, if it has one. */
export async function runProvider(
  session: Session,
  { provider: given, command, args, networks }: RunRequest,
  onReady: (process: HostProcess) => void,
  ctx: Context,
): Promise<void> {
  const known = await providerNames(session.home);
  if (isProviderName(given) && !known.includes(given)) throw noSuchProvider(given, known);
  const file = isProviderName(given) ? undefined : await readProvider(given, session.env);
  const engine = await connectEngine(session, ctx);
  const name = file?.name ?? given;
  const directory = join(providersDirectory(session.home), `run-${randomId()}`);
  let relayed: { plane: Plane; relay?: Relay } | undefined;
  try {
    const spec = { engine, providers: [], networks, without: name };
    await withPlane(session, spec, ctx, async (plane) => {
      const source = file ?? (await sourceIn(plane, name, ctx));
      relayed = { plane };
      const relay = (relayed.relay = await startRelay(plane, source.parse(), ctx));
      const process = await prepareProcess(plane, source, relay.objects, directory, ctx);
      using life = scope(ctx);
      const serving = serveTunnel(relay.tunnel, life);
      void watchRelay(plane, name, relay, life).catch((error: unknown) => life.abort(error));
      await applyExtensionConfigs(plane.client, relay.objects, ctx);
      onReady(process);
      const argv = [...command, ...(args ? process.args : [])];
      await (command.length > 0
        ? runProcess(argv, { ...session.env, ...process.env }, life)
        : untilAborted(life));
      if (!ctx.signal.aborted) life.signal.throwIfAborted();
      life.abort();
      await serving;
    });
  } finally {
    const whole = uninterruptible(ctx);
    removeWhole(directory, whole);
    if (relayed) await endRelay(relayed.plane, name, relayed.relay, whole);
  }
}

async function sourceIn(
  { session, engine, state }: Plane,
  name: string,
  ctx: Context,
): Promise<ProviderSource> {
  const all = await loadProviders(session, settingOf(engine, state.id), [], ctx, state);
  const source = all.find((each) => each.name === name);
  if (source) return source;
  throw noSuchProvider(name, await providerNames(session.home));
}

async function watchRelay({ parts }: Plane, name: string, { id }: Relay, ctx: Context): Promise<never> {
  for (;;) {
    await sleep(LOOK_MS, ctx);
    const container = await parts.runtime.find(parts.nameOf(name), ctx);
    if (container?.id !== id || !isRelay(container))
      throw new CapdError("PlaneFailed", `the management plane no longer leads to this host for ${name}`, {
        remedy: "It was stopped or removed, or its engine has restarted. Run the command again.",
      });
  }
}

async function endRelay(
  { session, engine, parts }: Plane,
  name: string,
  relay: Relay | undefined,
  ctx: Context,
): Promise<void> {
  const container = await parts.runtime.find(parts.nameOf(name), ctx);
  if (relay && container?.id === relay.id) await parts.runtime.stop(parts.nameOf(name), ctx);
  const state = await readState(session.home);
  if (state && !state.stopped && !state.removing)
    await ensurePlane(session, engine, { providers: [], existing: true }, ctx);
}
