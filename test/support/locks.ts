import { utimesSync } from "node:fs";

/** Ages the lock on `path`, as the suspension of its holder does. */
export function lapse(path: string) {
  utimesSync(`${path}.lock`, 1, 1);
}
