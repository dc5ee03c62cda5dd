// Writes a release as a clusterctl repository: npm run release -- [--image NAME] [--out DIRECTORY]
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { compiled, ROOT } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

/** A registry, a path, and a tag or a digest. clusterctl refuses a name with no registry. */
const FULL_NAME =
  /^(localhost|[\w-]+(\.[\w-]+)+|[\w.-]+:\d+)(\/[a-z0-9][a-z0-9._-]*)+(?=[:@])(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/;
const USAGE = "Usage: npm run release -- [--image NAME] [--out DIRECTORY]";

/**
 * @param {string} message
 * @param {number} code
 * @returns {never}
 */
function fail(message, code) {
  console.error(`error: ${message}`);
  return process.exit(code);
}

/** @returns {{ image?: string, out?: string }} */
function readFlags() {
  try {
    return parseArgs({ options: { image: { type: "string" }, out: { type: "string" } } }).values;
  } catch (error) {
    return fail(`${/** @type {Error} */ (error).message}\n${USAGE}`, 2);
  }
}

const { version } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
const { image = `localhost/capd:v${version}`, out = `${ROOT}release` } = readFlags();
if (!FULL_NAME.test(image)) {
  const remedy = `Give the registry and the tag too, as in registry.example.com/capd:v${version}.`;
  fail(`${JSON.stringify(image)} is not a fully qualified image name\n${remedy}`, 2);
}

setUp();
const { parseYaml } = await compiled("base/yaml.js");
const metadata = "templates/release/metadata.yaml";
/** @type {{ major: number, minor: number }[]} */
const series = parseYaml(readFileSync(ROOT + metadata, "utf8"), metadata)[0].value.releaseSeries;
if (!series.some(({ major, minor }) => version.startsWith(`${major}.${minor}.`)))
  fail(`${metadata} lists no series for ${version}\nAdd it to releaseSeries.`, 1);

// npm runs scripts in the project's root, and a path is meant from where the user stands.
const { writeRepository } = await compiled("local/operations/repository.js");
const { directory, components } = await writeRepository(
  resolve(process.env.INIT_CWD ?? "", out),
  image,
).catch((/** @type {Error} */ error) =>
  fail(`cannot write the release: ${error.message}\nChoose another --out.`, 1),
);

console.error(`The release is in ${directory}. Build its image with:

  docker build -t ${image.replace(/@.*/, "")} ${ROOT}

Its entry for clusterctl's configuration:
`);
console.log(`providers:
  - name: docker
    type: InfrastructureProvider
    url: ${JSON.stringify(components)}`);
