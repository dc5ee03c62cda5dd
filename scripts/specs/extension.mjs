// Upstream's test extension, which some specs need in the plane. It has no published image.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../lib/run.mjs";
import { BUILT, goCommand } from "./suite.mjs";
import { render } from "./templates.mjs";

const IMAGE = "localhost/capd-test-extension:specs";

/**
 * Builds its image, and returns the path of its components file.
 * @param {string} upstream
 * @returns {string}
 */
export function buildExtension(upstream) {
  const context = join(BUILT, "extension");
  mkdirSync(context, { recursive: true });
  run([...goCommand(), "build", "-o", join(context, "manager"), "sigs.k8s.io/cluster-api/test/extension"], {
    GOOS: "linux",
  });
  writeFileSync(join(context, "Dockerfile"), "FROM scratch\nCOPY manager /\n");
  run(["docker", "build", "--quiet", "--tag", IMAGE, context]);

  const path = join(BUILT, "extension.yaml");
  const components = render(join(upstream, "../extension/config/default"));
  writeFileSync(path, components.replace(/(?<=image: ).*/, IMAGE));
  return path;
}
