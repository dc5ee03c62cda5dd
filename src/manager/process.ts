import { pino } from "pino";
import { systemClock } from "../base/clock.js";
import { explain, toCapdError } from "../base/errors.js";
import type { Variables } from "../base/variables.js";
import { findConnection } from "../kube/find-connection.js";
import { locateEngine, openRuntime } from "../runtime/discover.js";
import { engineHost, hostNamed } from "../runtime/remote/host.js";
import type { ManagerOptions } from "./options.js";
import { runManager } from "./run.js";

/** Only what we chose to say: a library's error may carry the request that caused it. */
function serializeError(thrown: unknown): object {
  const error = toCapdError(thrown);
  const stack = error.code === "InternalError" && thrown instanceof Error ? thrown.stack : undefined;
  return { code: error.code, message: explain(error), stack };
}

/** The manager as a whole process: it logs JSON lines to standard error and ends when `signal` does. */
export async function managerProcess(
  options: ManagerOptions,
  env: Variables,
  signal: AbortSignal,
): Promise<void> {
  const log = pino(
    {
      level: options.v >= 4 ? "debug" : "info",
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: serializeError },
    },
    process.stderr,
  );
  const location = locateEngine(options, env);
  const ctx = { log, clock: systemClock, signal };
  const runtime = await openRuntime(location);
  const api = await findConnection(options.kubeconfig, env);
  // In a Pod it needs no published port, and has to start while the engine is down.
  const found = api.inCluster ? undefined : await runtime.whereabouts?.(ctx);
  const host = found ? hostNamed(found.host) : await engineHost(location);
  log.info({ server: api.connection.server }, "starting");
  await runManager(options, { api, runtime, host, env }, ctx);
  log.info({}, "stopped");
}
