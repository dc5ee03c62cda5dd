// Cluster templates and classes, built from the data in Cluster API's test module.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { output } from "../lib/run.mjs";
import { SOURCE } from "./suite.mjs";

/**
 * A directory is a kustomization, or holds one for each step of its spec.
 * @param {string} path
 * @returns {string}
 */
export function render(path) {
  if (!statSync(path).isDirectory()) return readFileSync(path, "utf8");
  if (existsSync(join(path, "kustomization.yaml")))
    return output(["kubectl", "kustomize", "--load-restrictor=LoadRestrictionsNone", path]);
  return readdirSync(path)
    .toSorted()
    .map((step) => render(join(path, step)))
    .join("---\n");
}

/**
 * The module's files and directories are read-only, and copies with those modes could not be removed.
 * @param {string} from
 * @param {string} to
 * @returns {void}
 */
function copyContents(from, to) {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    if (entry.isDirectory()) copyContents(join(from, entry.name), join(to, entry.name));
    else writeFileSync(join(to, entry.name), readFileSync(join(from, entry.name)));
  }
}

/**
 * Writes each of upstream's templates and classes, and returns their paths. An overlay of ours takes the place of
 * the file that it is named after.
 * @param {string} upstream
 * @param {string} directory
 * @returns {string[]}
 */
export function writeTemplates(upstream, directory) {
  const sources = join(directory, "sources");
  copyContents(join(upstream, "data/infrastructure-docker/main"), sources);
  cpSync(join(SOURCE, "overlays"), sources, { recursive: true });
  const entries = readdirSync(sources).filter((name) => name.startsWith("cluster"));
  return [...new Set(entries.map((name) => name.replace(/\.yaml$/, "")))].map((name) => {
    const path = join(directory, `${name}.yaml`);
    writeFileSync(path, render(join(sources, entries.includes(name) ? name : `${name}.yaml`)));
    return path;
  });
}
