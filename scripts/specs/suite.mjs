// The Go program in e2e/specs: building it, and running it through Ginkgo.
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { attempt, output, ROOT, run } from "../lib/run.mjs";

export const SOURCE = join(ROOT, "e2e/specs");
export const BUILT = join(ROOT, "node_modules/.cache/capd-specs");

/**
 * @typedef {{ program: string, ginkgo: string, upstream: string }} Suite `upstream` is the module's e2e directory.
 * @typedef {import("./options.mjs").Spec} Spec
 * @typedef {Spec & { state: string, seconds: number }} Result
 */

/** What to put before a command that fetches packages: the lab's network has no way out. */
export const ONLINE = process.env.CAPD_LAB_OUTSIDE
  ? ["nsenter", `--net=${process.env.CAPD_LAB_OUTSIDE}`]
  : [];

/**
 * The flags are the lab's, so that its builds are reused.
 * @returns {string[]}
 */
export function goCommand() {
  const { CAPD_LAB, PATH } = process.env;
  return [
    ...ONLINE,
    "env",
    ...(CAPD_LAB ? [`PATH=${PATH}:${CAPD_LAB}/go/bin`] : []),
    "CGO_ENABLED=0",
    "GOFLAGS=-trimpath -ldflags=-s -buildvcs=false",
    "go",
    "-C",
    SOURCE,
  ];
}

/** @returns {Suite} */
export function buildSuite() {
  const go = goCommand();
  const suite = { program: join(BUILT, "specs.test"), ginkgo: join(BUILT, "ginkgo") };
  console.error("Building the specs");
  mkdirSync(BUILT, { recursive: true });
  run([...go, "test", "-c", "-tags=e2e", "-vet=off", "-o", suite.program]);
  run([...go, "build", "-o", suite.ginkgo, "github.com/onsi/ginkgo/v2/ginkgo"]);
  const module = output([...go, "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api/test"]).trim();
  return { ...suite, upstream: join(module, "e2e") };
}

/**
 * @param {string} path Ginkgo's JSON report.
 * @returns {Result[]}
 */
function readReport(path) {
  /** @type {{ LeafNodeType: string, ContainerHierarchyLabels: (string[] | null)[], State: string, RunTime: number }[]} */
  const reports = existsSync(path) ? (JSON.parse(readFileSync(path, "utf8"))[0]?.SpecReports ?? []) : [];
  return reports
    .filter(({ LeafNodeType }) => LeafNodeType === "It")
    .map(({ ContainerHierarchyLabels, State, RunTime }) => {
      const [name = "", ...needs] = ContainerHierarchyLabels.flatMap((labels) => labels ?? []);
      return { name, needs, state: State, seconds: Math.round(RunTime / 1e9) };
    })
    .toSorted((a, b) => a.name.localeCompare(b.name));
}

/**
 * @param {Suite} suite
 * @returns {Spec[]}
 */
export function listSpecs({ program }) {
  const report = join(BUILT, `list-${process.pid}.json`);
  output([program, "-ginkgo.dry-run", `-ginkgo.json-report=${report}`]);
  const specs = readReport(report);
  rmSync(report);
  return specs;
}

/**
 * Prints a line for each spec, and says whether every one of them ran and passed.
 * @param {Suite} suite
 * @param {readonly Spec[]} specs
 * @param {import("./options.mjs").Options & { inputs: string, artifacts: string }} options
 * @param {Record<string, string>} env Further variables: the framework and clusterctl read the environment too.
 * @returns {boolean}
 */
export function runSuite({ ginkgo, program }, specs, { parallel, timeout, short, inputs, artifacts }, env) {
  const flags = [
    `--procs=${Math.min(Number(parallel), specs.length)}`,
    `--timeout=${timeout}`,
    `--label-filter=${specs.map(({ name }) => name).join("||")}`,
    `--output-dir=${artifacts}`,
    "--json-report=report.json",
    "--silence-skips",
    ...(process.stdout.isTTY ? [] : ["--no-color"]),
  ];
  const ours = [`-inputs=${inputs}`, `-artifacts=${artifacts}`, `-short=${short}`];
  // The framework leaves workload clusters' kubeconfigs in the temporary directory.
  const status = attempt([ginkgo, ...flags, program, "--", ...ours], { ...env, TMPDIR: inputs });

  const results = readReport(join(artifacts, "report.json"));
  const passed = specs.filter(({ name }) => {
    const { state = "skipped", seconds = 0 } = results.find((result) => result.name === name) ?? {};
    console.log(`${name.padEnd(32)} ${state.padEnd(12)} ${seconds} s`);
    return state === "passed";
  });
  console.log(`${passed.length} of ${specs.length} specs passed`);
  return status === 0 && passed.length === specs.length;
}
