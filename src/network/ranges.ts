import { CapdError } from "../base/errors.js";
import { overlap } from "../runtime/subnets.js";

/** Inside a host cluster, a range that both use would hide the cluster's own endpoint and nodes from it. */
export function refuseOverlap(ranges: readonly string[], hostRanges: readonly string[]): void {
  for (const cidr of hostRanges) {
    const range = ranges.find((each) => overlap(each, cidr));
    if (!range) continue;
    throw new CapdError("InvalidInput", `the cluster's range ${range} overlaps the host cluster's ${cidr}`, {
      remedy: `Create the cluster with ranges outside ${hostRanges.join(", ")}.`,
      retryable: false,
    });
  }
}

/** The first /16 of 10.0.0.0/8 from `usual` on that overlaps none of `taken`. If there is none, `usual`. */
export function freeRange(usual: string, taken: readonly string[]): string {
  const first = Number(usual.split(".")[1]);
  const all = Array.from({ length: 256 }, (_, step) => `10.${(first + step) % 256}.0.0/16`);
  return all.find((range) => !taken.some((other) => overlap(range, other))) ?? usual;
}
