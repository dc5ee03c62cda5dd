import { CapdError } from "../base/errors.js";
import { overlap } from "../runtime/subnets.js";
import { prefixOf } from "./addresses.js";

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

/** The first range of its size in 10.0.0.0/8, from `usual` on, that overlaps none of `taken`. If there is none, `usual`. */
export function freeRange(usual: string, taken: readonly string[]): string {
  const [first, prefix] = [Number(usual.split(".")[1]), prefixOf(usual)];
  const size = 2 ** (16 - prefix);
  const all = Array.from(
    { length: 256 / size },
    (_, step) => `10.${(first + step * size) % 256}.0.0/${prefix}`,
  );
  return all.find((range) => !taken.some((other) => overlap(range, other))) ?? usual;
}
