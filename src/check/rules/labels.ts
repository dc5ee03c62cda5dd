import { finding, type Finding } from "../catalog.js";
import { contractLabel, newest, type Infrastructure } from "../definitions.js";
import { some } from "../values.js";

/** The labels by which Cluster API learns which version of a kind to use, and under which contract. */
export function* checkLabels(kinds: readonly Infrastructure[]): Generator<Finding> {
  for (const { entry, kind, versions, claims } of kinds) {
    const served = versions.filter((version) => version.served).map(({ name }) => name);
    if (claims.length === 0) {
      yield finding(
        "contract-label",
        entry,
        `no label names the version of ${kind} that implements the contract v1beta2 or v1beta1`,
        `Add the label ${contractLabel("v1beta2")}: ${newest(served) || "VERSION"}.`,
      );
    }
    for (const claim of claims) {
      const label = contractLabel(claim.contract);
      const unserved = claim.names
        .filter((name) => !served.includes(name))
        .map((name) => JSON.stringify(name));
      const fix = `List only served versions in ${label}, joined by "_". It serves ${served.join(", ") || "none"}.`;
      if (claim === claims[0] && !claim.version) {
        const message = `${label} makes Cluster API use the version ${JSON.stringify(claim.chosen)}, which is not served`;
        yield finding("contract-version", entry, message, fix);
      } else if (unserved.length > 0) {
        yield finding("contract-stale", entry, `${label} names what is not served: ${some(unserved)}`, fix);
      }
    }
  }

  const old = kinds.filter(({ claims }) => claims[0]?.contract === "v1beta1");
  if (old[0]) {
    yield finding(
      "contract-deprecated",
      old[0].entry,
      `only the contract v1beta1, which Cluster API plans to drop in April 2027, is claimed by ${some(old.map(({ kind }) => kind))}`,
      `Implement the contract v1beta2, and add the label ${contractLabel("v1beta2")}.`,
    );
  }
}
