import type { Context } from "../../base/context.js";
import { toCapdError } from "../../base/errors.js";
import { isNode, LABEL } from "../../base/labels.js";
import { THIS_HOST } from "../../runtime/remote/host.js";
import { examine, type Finding, type Situation } from "../features/doctor/checks.js";
import {
  missingOnHost,
  ownKernelFacts,
  ownRoutes,
  probeHost,
  type HostFacts,
} from "../features/doctor/host.js";
import { providerViews } from "../features/providers/list.js";
import { connectEngine, NETWORK, type Engine } from "../host/engine.js";
import type { Session } from "../host/session.js";
import { readState } from "../host/state.js";
import { Parts } from "../plane/parts.js";
import type { Size } from "../spec/defaults.js";

/** Every check, for one more cluster of this size. */
export async function doctor(session: Session, size: Size, ctx: Context): Promise<Finding[]> {
  const failure = (check: Finding["check"], thrown: unknown, fix: string): Finding => {
    ctx.signal.throwIfAborted();
    const { message, remedy = fix } = toCapdError(thrown);
    return { check, status: "failure", message, fix: remedy };
  };
  let engine: Engine;
  try {
    engine = await connectEngine(session, ctx);
  } catch (error) {
    return [failure("engine", error, "See the engine's own log.")];
  }
  const { info, location, runtime } = engine;
  const message = `${info.description}${info.rootless ? ", rootless," : ""} at ${location.socket}`;
  const findings: Finding[] = [{ check: "engine", status: "ok", message }];
  const host = await probeHost(runtime, ctx).then(
    (facts) => {
      findings.push({ check: "containers", status: "ok", message: "a container starts" });
      return facts;
    },
    (error: unknown) => {
      findings.push(failure("containers", error, "Check that the engine can run any container at all."));
      return knownOfHost(engine);
    },
  );
  const state = await readState(session.home);
  const providers =
    state && !state.stopped ? await providerViews(session.home, new Parts(runtime, state.id), ctx) : [];
  for (const { name, added, state: its } of providers)
    if (added && its !== "running" && its !== "on-host")
      findings.push({
        check: "providers",
        status: "warning",
        message: `the provider ${name} is ${its}`,
        fix: `See \`capd provider logs ${name}\`.`,
      });
  return [...findings, ...examine(await situationOf(session, engine, { host, size }, ctx))];
}

/**
 * Warns of what shows without starting a container. The nodes that `cluster` has already count towards its size. For a
 * cluster that is `growing`, only the room for further nodes is looked at.
 */
export async function warnOfHost(
  session: Session,
  engine: Engine,
  size: Size,
  cluster: string,
  ctx: Context,
  { growing = false, ranges }: Pick<Situation, "ranges"> & { growing?: boolean } = {},
): Promise<void> {
  const situation = await situationOf(
    session,
    engine,
    { host: await knownOfHost(engine), size, cluster },
    ctx,
  );
  const grows = situation.demand.controlPlanes + situation.demand.workers > 0;
  for (const { check, message, fix } of examine({ ...situation, ranges }))
    if (fix && (!growing || (grows && ["inotify", "memory"].includes(check))))
      ctx.log.warn({}, `${message}\n${fix}`);
}

/** The paths exist here. An engine in a virtual machine sees only those that are shared with it. */
export async function warnOfUnshared(
  { runtime, info, host }: Engine,
  paths: readonly string[],
  ctx: Context,
): Promise<void> {
  if (info.local !== false || host !== THIS_HOST) return;
  for (const path of await missingOnHost(runtime, paths, ctx))
    ctx.log.warn(
      {},
      `the engine does not see ${path}, so the nodes get an empty directory in its place\nShare it with the engine's virtual machine, or mount a path under your home directory.`,
    );
}

async function knownOfHost({ info }: Engine): Promise<HostFacts> {
  return info.local ? ownKernelFacts() : {};
}

async function situationOf(
  session: Session,
  { runtime, info, host: where }: Engine,
  { host, size, cluster }: { host: HostFacts; size: Size; cluster?: string },
  ctx: Context,
): Promise<Situation> {
  const [state, containers, network, routes] = await Promise.all([
    readState(session.home),
    runtime.list({ [LABEL.cluster]: true }, ctx),
    runtime.findNetwork(NETWORK, ctx),
    where === THIS_HOST ? ownRoutes() : [],
  ]);
  const nodes = containers.filter((container) => isNode(container) && container.state === "running");
  const missing = (role: string, wanted: number): number =>
    Math.max(
      0,
      wanted -
        nodes.filter(({ labels }) => labels[LABEL.cluster] === cluster && labels[LABEL.role] === role).length,
    );
  const demand = {
    plane: !state?.used || state.stopped === true,
    controlPlanes: missing("control-plane", size.controlPlanes ?? 1),
    workers: missing("worker", size.workers ?? 0),
    otherNodes: nodes.length,
  };
  return { engine: info, host, demand, network, routes };
}
