import { systemClock } from "../base/clock.js";
import { scope, warningLogger, type Context } from "../base/context.js";
import { homeDirectory, type Session } from "../local/operations/index.js";
import type { EngineChoice } from "../runtime/discover.js";
import type { Io } from "./io.js";
import { createDisplay } from "./progress.js";

/** The same operation with a line for each phase: beside work that goes on until Ctrl-C, a spinner would never end. */
export function plainly<Rest extends unknown[], T>(
  io: Io,
  work: (session: Session, ...rest: Rest) => T,
): (session: Session, ...rest: Rest) => T {
  const phase = (message: string): void => void io.stderr.write(`${message}\n`);
  return (session, ...rest) => work({ ...session, progress: { ...session.progress, phase } }, ...rest);
}

/** Runs an operation on `args`, with progress on the terminal, and ends all that it started. */
export async function inSession<Args extends unknown[], T>(
  io: Io,
  engine: EngineChoice,
  work: (session: Session, ...rest: [...Args, Context]) => Promise<T>,
  ...args: NoInfer<Args>
): Promise<T> {
  const display = createDisplay(io, systemClock);
  const log = warningLogger((message) => io.stderr.write(`warning: ${message}\n`));
  using ctx = scope({ log, clock: systemClock, signal: io.signal });
  try {
    const result = await work(
      { home: homeDirectory(io.env), env: io.env, engine, progress: display },
      ...args,
      ctx,
    );
    display.close(true);
    return result;
  } catch (error) {
    display.close(false);
    throw error;
  }
}
