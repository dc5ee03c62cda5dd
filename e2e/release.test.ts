import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { packagePath, packageVersion } from "../src/base/package.js";
import { parseYaml } from "../src/base/yaml.js";
import { scratch } from "../test/support/context.js";
import { hasLabPrograms, LAB } from "../test/support/prerequisites.js";
import { CAPD, run, start } from "./support/user.js";

const RELEASE = [process.execPath, packagePath("scripts/release.mjs")];
const PROVIDER = `--infrastructure=docker:v${packageVersion()}`;

/** Makes a release. Resolves to `clusterctl generate` with the configuration that it prints, and no cluster. */
async function release(command = [...RELEASE, "--out"]) {
  const home = scratch();
  const config = join(home, "clusterctl.yaml");
  writeFileSync(config, (await run([...command, home])).stdout);
  return async (args: string[], variables = {}) => {
    const env = { HOME: home, CLUSTERCTL_DISABLE_VERSIONCHECK: "true", ...variables };
    const generate = [join(LAB, "bin/clusterctl"), "generate", ...args, PROVIDER, "--config", config];
    return parseYaml((await run(generate, { env })).stdout, "clusterctl").map(({ value }) => value);
  };
}

const imageOf = (objects) =>
  objects.find(({ kind }) => kind === "Deployment").spec.template.spec.containers[0].image;

describe.runIf(hasLabPrograms())("clusterctl reads the release", () => {
  test("its image is the default, the one named at release, or CAPD_IMAGE", async () => {
    expect(imageOf(await (await release())(["provider"]))).toBe(`localhost/capd:v${packageVersion()}`);
    const generate = await release([...RELEASE, "--image", "registry.test:5000/team/capd:v1", "--out"]);
    expect(imageOf(await generate(["provider"]))).toBe("registry.test:5000/team/capd:v1");
    expect(imageOf(await generate(["provider"], { CAPD_IMAGE: "localhost/a:b" }))).toBe("localhost/a:b");
  });

  test("that of `capd repository` holds the manager, which clusterctl's variables leave whole", async () => {
    const objects = await (await release([...CAPD, "repository"]))(["provider"]);
    const parts = objects.flatMap(({ binaryData = {} }) => Object.values(binaryData));
    expect(imageOf(objects)).toBe("docker.io/library/node:24-bookworm-slim");
    const manager = gunzipSync(Buffer.concat(parts.map((part) => Buffer.from(part, "base64"))));
    expect(manager.equals(readFileSync(packagePath("dist/manager.mjs")))).toBe(true);
  });

  test.each([
    ["development", { machineDeployments: [{ class: "default-worker", name: "md-0", replicas: 2 }] }],
    ["development-mp", { machinePools: [{ class: "default-worker", name: "mp-0", replicas: 2 }] }],
  ])("the flavor %s takes upstream's variables, and brings its class", async (flavor, workers) => {
    const generate = await release();
    const flags = ["-n", "team", "--kubernetes-version=v1.33.4", "--worker-machine-count=2"];
    const variables = { POD_CIDR: '["10.9.0.0/16"]', POD_SECURITY_STANDARD_ENABLED: "false" };
    const objects = await generate(["cluster", "one", "--flavor", flavor, ...flags], variables);
    expect(objects.find(({ kind }) => kind === "ClusterClass").metadata.name).toBe("quick-start");
    expect(objects.find(({ kind }) => kind === "Cluster")).toMatchObject({
      metadata: { name: "one", namespace: "team" },
      spec: {
        clusterNetwork: {
          pods: { cidrBlocks: ["10.9.0.0/16"] },
          services: { cidrBlocks: ["10.128.0.0/12"] },
          serviceDomain: "cluster.local",
        },
        topology: {
          version: "v1.33.4",
          workers,
          variables: [{ name: "podSecurityStandard", value: { enabled: false } }],
        },
      },
    });
  });
});

test("`capd check` finds nothing in the release", async () => {
  const out = scratch();
  await run([...RELEASE, "--out", out]);
  const { stdout } = await run([
    ...CAPD,
    "check",
    join(out, "infrastructure-docker", `v${packageVersion()}`),
  ]);
  expect(stdout).toBe("Checked 12 kinds in 5 files: 0 errors, 0 warnings.\n");
});

test.each(["capd:v1", "team/capd:v1", "registry.test/capd", "registry.test/capd:v1}"])(
  "the image name %s is refused, and nothing is written",
  async (image) => {
    const out = join(scratch(), "out");
    const { code, stderr } = await start([...RELEASE, "--out", out, "--image", image]).done;
    expect([code, existsSync(out)]).toEqual([2, false]);
    expect(stderr).toContain("not a fully qualified image name");
  },
);
