import { parseArgs } from "node:util";

const USAGE = "Usage: npm run specs -- [NAME...] [--parallel N] [--timeout DURATION] [--short] [--list]";

/**
 * @typedef {{ names: string[], parallel: string, timeout: string, short: boolean, list: boolean }} Options
 * @typedef {{ name: string, needs: string[] }} Spec
 */

/**
 * @param {string} problem
 * @returns {never}
 */
function refuse(problem) {
  console.error(`${problem}\n${USAGE}`);
  process.exit(2);
}

/**
 * @param {string[]} args
 * @returns {Options}
 */
export function readOptions(args) {
  try {
    const { values, positionals } = parseArgs({
      args,
      allowPositionals: true,
      options: {
        parallel: { type: "string", default: "2" },
        timeout: { type: "string", default: "3h" },
        short: { type: "boolean", default: false },
        list: { type: "boolean", default: false },
      },
    });
    if (!/^[1-9]\d*$/.test(values.parallel)) refuse("--parallel takes a number of specs, 1 or more.");
    if (!/^(\d+[hms])+$/.test(values.timeout)) refuse("--timeout takes a duration such as 20m or 1h30m.");
    return { ...values, names: positionals };
  } catch (error) {
    return refuse(/** @type {Error} */ (error).message);
  }
}

/**
 * The specs with these names, or all of them if there is no name.
 * @param {readonly Spec[]} specs
 * @param {readonly string[]} names
 * @returns {Spec[]}
 */
export function select(specs, names) {
  const known = specs.map(({ name }) => name);
  const unknown = names.filter((name) => !known.includes(name));
  if (unknown.length > 0)
    refuse(`There is no spec named ${unknown.join(", ")}. Choose from: ${known.join(", ")}`);
  return specs.filter(({ name }) => names.length === 0 || names.includes(name));
}
