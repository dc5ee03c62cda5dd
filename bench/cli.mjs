// Times the start of the built command beside that of Node itself: node bench/cli.mjs [ROUNDS]
// `ls` reads the plane of CAPD_HOME if there is one, and is much quicker if there is none.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { compiled, ROOT } from "../scripts/lib/run.mjs";

const MAIN = `${ROOT}dist/cli/main.cjs`;
const WARM_UP_ROUNDS = 3;
/** These slow every start of Node, which would flatter the ratios. */
const ENV = { ...process.env, NODE_OPTIONS: undefined, NODE_EXTRA_CA_CERTS: undefined };
/** `target` is the most that a median may be, as a multiple of the first. */
const CASES = [
  { name: "node -e 0", args: ["-e", "0"] },
  { name: "capd --help", args: [MAIN, "--help"], target: 2.5 },
  { name: "capd ls", args: [MAIN, "ls"], target: 6 },
];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(message);
  process.exit(2);
}

/**
 * @param {{ name: string, args: string[] }} command
 * @returns {number} In milliseconds.
 */
function time({ name, args }) {
  const began = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8", env: ENV });
  const took = performance.now() - began;
  return status === 0 && !stderr.includes("warning: ") ? took : fail(`${name} failed:\n${stderr}`);
}

/**
 * @param {readonly number[]} times
 * @param {number} share
 * @returns {number}
 */
function quantile(times, share) {
  return times.toSorted((a, b) => a - b)[Math.round(share * (times.length - 1))] ?? NaN;
}

const rounds = Number(process.argv[2] ?? 41);
if (!Number.isInteger(rounds) || rounds < 5) fail("Give the number of rounds, at least 5.");
if (!existsSync(MAIN)) fail("There is no build. Run `npm run build` first.");

const results = CASES.map((command) => ({ ...command, times: /** @type {number[]} */ ([]) }));
// In turn, so that a busy moment slows all alike.
for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
  for (const result of results) {
    const took = time(result);
    if (round >= 0) result.times.push(took);
  }
}

const { homeDirectory } = await compiled("local/host/home.js");
const { readState } = await compiled("local/host/state.js");
const plane = (await readState(homeDirectory(process.env)))?.used ? "a plane" : "no plane";
const machine = `${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
console.log(`Node ${process.version} on ${machine}; ${rounds} rounds, with ${plane}\n`);

const base = quantile(results[0]?.times ?? [], 0.5);
const rows = [["", "median", "quartiles", "range", "ratio", "target"]];
for (const { name, times, target = Infinity } of results) {
  const [least, lower, median, upper, most] = [0, 0.25, 0.5, 0.75, 1].map((q) =>
    quantile(times, q).toFixed(0),
  );
  const ratio = quantile(times, 0.5) / base;
  const verdict = target === Infinity ? "" : `${target} ${ratio <= target ? "met" : "missed"}`;
  rows.push([name, `${median} ms`, `${lower}–${upper}`, `${least}–${most}`, ratio.toFixed(2), verdict]);
  if (ratio > target) process.exitCode = 1;
}
for (const row of rows)
  console.log(
    row
      .map((cell) => cell.padEnd(13))
      .join("")
      .trimEnd(),
  );
