import lt from "semver/functions/lt.js";
import valid from "semver/functions/valid.js";
import { CapdError } from "../../base/errors.js";

/** Which release of Cluster API runs. */

export const DEFAULT_CORE_VERSION = "v1.14.2";
export const OLDEST_CORE_SERIES = "v1.13";

/** With its "v", which the user may leave out. */
export function checkCoreVersion(given: string): string {
  const remedy = `Give a release of ${OLDEST_CORE_SERIES} or later, with all three numbers, as in ${DEFAULT_CORE_VERSION}.`;
  if (!valid(given))
    throw new CapdError("Usage", `${JSON.stringify(given)} is not a version of Cluster API`, { remedy });
  const version = given.trim().replace(/^v?/, "v");
  if (!lt(version, `${OLDEST_CORE_SERIES}.0`)) return version;
  const problem = `Cluster API ${version} is older than ${OLDEST_CORE_SERIES}, the oldest that capd supports`;
  throw new CapdError("Usage", problem, { remedy });
}

/** The release that an image's tag names, if it names one. */
export function versionOfImage(image: string): string | undefined {
  return /:(v\d+\.\d+\.\d+[\w.-]*)(@.*)?$/.exec(image)?.[1];
}

/** `ran` are the versions that the plane is known to have run. */
export function refuseDowngrade(wanted: string, ran: readonly string[]): void {
  const newer = ran.find((version) => valid(version) && lt(wanted, version));
  if (!newer) return;
  const problem = `the management plane has run Cluster API ${newer}, and ${wanted} may not read what that has stored`;
  throw new CapdError("InvalidInput", problem, {
    remedy:
      "Cluster API has no downgrades. Set CAPD_HOME to another directory for a second plane, or remove this one with `capd down --all`.",
  });
}
