import { existsSync } from "node:fs";
import { join } from "node:path";

export const LAB = process.env.CAPD_LAB ?? "/var/tmp/capd-lab";

/** Whether a prerequisite is there. In CI a missing one is a failure; elsewhere its tests are skipped, visibly. */
export function available(present: boolean, what: string) {
  if (present) return true;
  if (process.env.CI) throw new Error(`CI lacks ${what}`);
  console.warn(`Skipping the tests that need ${what}.`);
  return false;
}

export function hasLabPrograms() {
  return available(existsSync(join(LAB, "done/programs")), "the lab's programs (npm run lab -- install)");
}
