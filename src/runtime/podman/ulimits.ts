import { isBefore, type Engine } from "./engine.js";

/** A limit as libpod reports it: `RLIMIT_NPROC`, and -1 for none. */
export interface Ulimit {
  Name: string;
  Soft: number;
  Hard: number;
}

/** A limit as libpod takes it. */
export interface Rlimit {
  type: string;
  soft: number;
  hard: number;
}

/** As many as Podman lets a container have by default. */
const PROCESSES = 2048;

/**
 * Whether the engine, given one limit, drops its `default_ulimits` and raises `nproc` to 2^20. A host without
 * CAP_SYS_RESOURCE then cannot start the container. A rootless engine keeps within its own limits.
 */
export const dropsDefaults = (engine: Engine): boolean => !engine.rootless && isBefore(engine, 4, 6);

/** The limits to ask for. `defaults` are those that have to be repeated: see `dropsDefaults`. */
export function rlimits(openFiles: number, defaults?: readonly Ulimit[]): Rlimit[] {
  const files = { type: "nofile", soft: openFiles, hard: openFiles };
  if (!defaults) return [files];
  const given = defaults.map(({ Name, Soft, Hard }) => ({
    type: Name.replace("RLIMIT_", "").toLowerCase(),
    soft: unsigned(Soft),
    hard: unsigned(Hard),
  }));
  const all = [{ type: "nproc", soft: PROCESSES, hard: PROCESSES }, ...given, files];
  return [...new Map(all.map((limit) => [limit.type, limit])).values()];
}

const unsigned = (value: number): number => (value < 0 ? Number.MAX_SAFE_INTEGER : value);
