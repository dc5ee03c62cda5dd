import { systemClock } from "../base/clock.js";
import { scope, silentLogger, type Context, type Logger } from "../base/context.js";
import { messageOf } from "../base/errors.js";
import { homeDirectory, type Session } from "../local/operations/index.js";
import type { EngineChoice } from "../runtime/discover.js";
import type { Io } from "./io.js";
import { createDisplay } from "./progress.js";

/** Runs a command's work with progress on the terminal, and ends all that it started. */
export async function inSession<T>(
  io: Io,
  engine: EngineChoice,
  work: (session: Session, ctx: Context) => Promise<T>,
): Promise<T> {
  const display = createDisplay(io, systemClock);
  const warn = ({ err }: { err?: unknown }, message: string): void =>
    void io.stderr.write(`warning: ${message}${err ? `: ${messageOf(err)}` : ""}\n`);
  const log: Logger = { ...silentLogger, warn, error: warn, child: () => log };
  using ctx = scope({ log, clock: systemClock, signal: io.signal });
  try {
    const result = await work({ home: homeDirectory(io.env), env: io.env, engine, progress: display }, ctx);
    display.close(true);
    return result;
  } catch (error) {
    display.close(false);
    throw error;
  }
}
