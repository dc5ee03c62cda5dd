import { finding, type Finding } from "../catalog.js";
import { contractLabel, CONTRACTS, type Infrastructure } from "../definitions.js";
import type { SourceFile } from "../documents.js";
import { at, listAt, some, textAt } from "../values.js";
import { parse } from "../yaml.js";

const API_VERSION = "clusterctl.cluster.x-k8s.io/v1alpha3";

export interface Series {
  major: number;
  minor: number;
}

const nameOf = ({ major, minor }: Series): string => `${major}.${minor}`;

/** Checks metadata.yaml, and the contract that it gives `released`, or else its newest series. */
export function* checkMetadata(
  { source: file, text }: SourceFile,
  kinds: readonly Infrastructure[],
  released?: Series,
): Generator<Finding> {
  const { documents, findings } = parse(text, file);
  yield* findings;
  if (!documents) return;
  const { value, line = 1 } = documents[0] ?? {};
  const place = { file, line };
  if (at(value, "apiVersion") !== API_VERSION)
    yield finding(
      "metadata-file",
      place,
      "clusterctl refuses its apiVersion",
      `Set apiVersion to ${API_VERSION}.`,
    );
  const kind = at(value, "kind");
  if (!kind)
    yield finding(
      "metadata-kind",
      place,
      "it has no kind, which clusterctl tolerates for now",
      "Set kind to Metadata.",
    );
  else if (kind !== "Metadata")
    yield finding("metadata-file", place, "clusterctl refuses its kind", "Set kind to Metadata.");

  const listed = listAt(value, "releaseSeries").map((item) => ({
    // clusterctl reads a number that is left out as 0.
    major: at(item, "major") ?? 0,
    minor: at(item, "minor") ?? 0,
    contract: textAt(item, "contract"),
  }));
  const series = listed.filter(
    (item): item is Series & typeof item => Number.isInteger(item.major) && Number.isInteger(item.minor),
  );
  if (listed.length === 0 || series.length < listed.length) {
    const message =
      listed.length === 0 ? "it lists no release series" : "a series' major or minor is not a whole number";
    yield finding(
      "metadata-file",
      place,
      message,
      "List each series under releaseSeries, as in { major: 1, minor: 2, contract: v1beta2 }.",
    );
    return;
  }

  const wanted = released ?? series.reduce((a, b) => ((b.major - a.major || b.minor - a.minor) > 0 ? b : a));
  const current = series.find((item) => nameOf(item) === nameOf(wanted));
  if (!current) {
    const fix = `Add { major: ${wanted.major}, minor: ${wanted.minor}, contract: ${kinds[0]?.claims[0]?.contract ?? CONTRACTS[0]} } to releaseSeries.`;
    yield finding("metadata-series", place, `it lacks the release's own series, ${nameOf(wanted)}`, fix);
    return;
  }

  const subject = `the series ${nameOf(current)} has the contract ${JSON.stringify(current.contract)}`;
  if (!CONTRACTS.some((contract) => contract === current.contract)) {
    yield finding(
      "metadata-contract",
      place,
      `${subject}, which clusterctl does not install`,
      `Implement and name ${CONTRACTS.join(" or ")}.`,
    );
    return;
  }
  // A kind with no label at all has its own finding.
  const others = kinds.filter(
    ({ claims }) => claims.length > 0 && !claims.some(({ contract }) => contract === current.contract),
  );
  if (others.length > 0) {
    yield finding(
      "metadata-contract",
      place,
      `${subject}, which is not claimed by ${some(others.map((other) => other.kind))}`,
      `Name the contract that the CRDs implement, or implement this one and label them ${contractLabel(current.contract)}.`,
    );
  }
}
