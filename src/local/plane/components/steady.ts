import { sleep, type Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import type { Parts } from "../parts.js";

/** A controller that cannot use its flags or its rights ends sooner than this. */
const STEADY_MS = 3000;
/** It may well fail once or twice while what it needs is still starting. */
const BOOTS_ALLOWED = 3;
const LOOK_MS = 50;

/** Resolves once one boot of the provider has lasted, and rejects with its log if it keeps ending. */
export async function awaitSteady(parts: Parts, provider: string, ctx: Context): Promise<void> {
  const name = parts.nameOf(provider);
  const seenAt = new Map<string | undefined, number>();
  for (; ; await sleep(LOOK_MS, ctx)) {
    const container = await parts.runtime.find(name, ctx);
    if (!container) throw new CapdError("NotFound", `${name} was removed as it started`);
    const { state, startedAt, exitCode } = container;
    const since = seenAt.get(startedAt) ?? ctx.clock.now();
    seenAt.set(startedAt, since);
    if (state === "running" && ctx.clock.now() - since >= STEADY_MS) return;
    // Not every engine starts it again, or says that it is about to.
    if (seenAt.size >= (state === "running" ? 2 : 1) * BOOTS_ALLOWED) {
      const how = exitCode === undefined ? "" : ` with code ${exitCode}`;
      const problem = `the provider ${provider} keeps ending${how}. Its log ends:\n${await parts.logTail(name, ctx)}`;
      throw new CapdError("PlaneFailed", problem, {
        remedy: `Mend it and run the command again, or remove it with \`capd provider remove ${provider}\`.`,
      });
    }
    if (state === "exited") await parts.runtime.start(name, ctx);
  }
}
