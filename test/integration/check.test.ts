import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { checkRelease } from "../../src/check/check.js";
import { COMPONENTS, releaseIn } from "../../src/check/release.js";
import { readTextFiles } from "../../src/base/text-files.js";
import { BREACHES } from "../support/broken-releases.js";
import { scratch } from "../support/context.js";
import { KUBERNETES_BIN } from "../support/host-servers.js";
import { hasLabPrograms, LAB } from "../support/prerequisites.js";
import { releaseWith } from "../support/provider-release.js";

/** Has the real clusterctl read a release's components and metadata. It asks no cluster for that. */
function clusterctlTakes(change) {
  const release = releaseWith(change);
  const home = scratch();
  const config = join(home, "clusterctl.yaml");
  const url = join(release.write(), release.componentsName);
  writeFileSync(
    config,
    JSON.stringify({ providers: [{ name: "foo", type: "InfrastructureProvider", url }] }),
  );
  const args = ["generate", "provider", `--infrastructure=foo:${release.version}`, "--config", config];
  const env = { HOME: home, CLUSTERCTL_DISABLE_VERSIONCHECK: "true" };
  const { status, stderr, error } = spawnSync(join(LAB, "bin/clusterctl"), args, { env, encoding: "utf8" });
  if (error) throw error;
  return { taken: status === 0, stderr };
}

/** The breaches of which we say that clusterctl stops at them. */
const REFUSED =
  /^(yaml: in the (components|metadata)|object: plain text|(one-namespace|default-namespace|image-name|ca-injection|variable-syntax|variable-default|metadata-file|metadata-series):.*|metadata-contract: a dropped one)$/;
/** And those of which we say that it goes on. */
const TOLERATED = /^(repeated-key|metadata-kind|target-namespace|duplicate-object|provider-label|file-name):/;

const matching = (pattern) => BREACHES.filter(([rule, how]) => pattern.test(`${rule}: ${how}`));

const hasLab = hasLabPrograms();

describe.runIf(hasLab)("clusterctl agrees with `capd check`", () => {
  test("it takes the sound release", () => {
    expect(clusterctlTakes(() => undefined)).toMatchObject({ taken: true });
  });

  test.each(matching(REFUSED))("it refuses %s: %s", (_rule, _how, change) => {
    expect(clusterctlTakes(change)).toMatchObject({ taken: false });
  });

  test.each(matching(TOLERATED))("it tolerates %s: %s", (_rule, _how, change) => {
    expect(clusterctlTakes(change)).toMatchObject({ taken: true });
  });
});

/** Upstream's components, built as its release builds them, from the Go module that the lab was made of. */
function upstreamComponents() {
  const env = { ...process.env, PATH: `${process.env.PATH}:${LAB}/go/bin`, GOPROXY: "off" };
  const options = {
    env,
    cwd: packagePath("scripts/lab/go"),
    encoding: "utf8",
    stdio: "pipe",
    maxBuffer: 2 ** 24,
  };
  const module = execFileSync(
    "go",
    ["list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api/test"],
    options,
  ).trim();
  const config = join(module, "infrastructure/docker/config/default");
  const text = execFileSync(join(LAB, KUBERNETES_BIN, "kubectl"), ["kustomize", config], options);
  return { source: COMPONENTS, text };
}

test.runIf(hasLab)("upstream's Docker provider passes, with warnings about its pools", async () => {
  const others = await readTextFiles([
    join(LAB, "upstream/templates"),
    join(LAB, "components/metadata.yaml"),
  ]);
  const release = releaseIn(".", [upstreamComponents(), ...others]);
  const { errors, kinds, files, findings } = checkRelease({ ...release, version: "v1.14.2" });
  expect([errors, kinds.length, files.length]).toEqual([0, 12, 7]);
  expect(findings.map(({ rule, object }) => `${rule} ${/\/(\w+)/.exec(object)[1]}`)).toEqual([
    "contract-stale devmachinepools",
    "pool-provisioned devmachinepools",
    "contract-stale devmachinepooltemplates",
    "pool-provisioned dockermachinepools",
  ]);
});
