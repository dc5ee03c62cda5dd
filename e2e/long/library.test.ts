import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../../src/base/labels.js";
import { packagePath } from "../../src/base/package.js";
import { until } from "../../test/support/context.js";
import { LAB } from "../../test/support/prerequisites.js";
import { ctx, engineContents, hasEngine, isLabEngine, location, runtime } from "../support/engine.js";
import { LibraryUser } from "../support/library-user.js";
import { npm, OUTSIDE, PackedProject } from "../support/packed.js";
import { run, start } from "../support/user.js";

/** As in this suite, testcontainers reaches only the chosen engine. */
async function addTestcontainers(project: PackedProject) {
  const read = (path: string) => readFileSync(packagePath(path), "utf8");
  const { testcontainers } = JSON.parse(read("package.json")).devDependencies;
  await npm(
    ["install", "--no-audit", "--no-fund", "--prefer-offline", `testcontainers@${testcontainers}`],
    project.path,
  );
  const pin = `pinTestcontainers(${JSON.stringify(location.socket)});`;
  project.write("setup.mts", read("e2e/support/testcontainers.ts") + pin);
  project.write("vitest.config.mjs", 'export default { test: { setupFiles: ["setup.mts"] } };');
}

describe.skipIf(!hasEngine)("the packed library", () => {
  const project = new PackedProject();
  let user: LibraryUser, before: string[];
  const balancers = async () =>
    (await runtime.list({ [LABEL.role]: "external-load-balancer" }, ctx)).filter(
      ({ name }) => !before.includes(`container /${name}`),
    );

  beforeAll(async () => {
    await project.install("examples/testing");
    [before, user] = [await engineContents(), new LibraryUser(project)];
  });
  afterAll(async () => {
    project.remove();
    await user.leave();
  });

  test("four workers share one plane, and nothing outlives them when their process groups get SIGKILL", async () => {
    project.write(
      "worker.mjs",
      'import { startCluster } from "capd/testing";\nawait startCluster({ manifests: ["cluster.yaml"], cni: "none" });',
    );
    const workers = Array.from({ length: 4 }, () =>
      start([process.execPath, "worker.mjs"], { ...user.options, detached: true }),
    );
    const kill = ({ child }) =>
      child.exitCode === null && !child.signalCode && process.kill(-child.pid, "SIGKILL");
    try {
      await until(
        async () =>
          expect(await balancers(), workers.map(({ result }) => result.stderr).join("")).toHaveLength(4),
        180_000,
        500,
      );
      expect(new Set((await balancers()).map(({ labels }) => labels[LABEL.plane])).size).toBe(1);

      kill(workers[0]);
      await until(
        async () => expect([(await balancers()).length, user.leases().length]).toEqual([3, 3]),
        60_000,
        500,
      );
      expect(await user.json("ls")).toHaveLength(3);
    } finally {
      workers.forEach(kill);
    }
    expect(await user.leftOnceReaped()).toEqual({ engine: before, leases: [] });
    expect(existsSync(user.kubeconfig)).toBe(false);
  });

  test("a plane that the command made outlasts the library's use of it", async () => {
    await user.capd("up", "--plane-only");
    await user.runExample();
    // For longer than a reaper waits for the next user.
    await new Promise((resolve) => setTimeout(resolve, 15_000));
    expect([
      JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8")).used,
      await user.json("ls"),
    ]).toEqual([true, []]);
    await user.capd("down", "--all");
  });

  test.runIf(isLabEngine)("the Go example passes, and leaves nothing", { timeout: 1_200_000 }, async () => {
    const PATH = [join(project.path, "node_modules/.bin"), process.env.PATH, join(LAB, "go/bin")].join(":");
    // As the lab builds, so that most of it is in Go's cache.
    const env = { ...user.env, PATH, CGO_ENABLED: "0", GOFLAGS: "-trimpath -ldflags=-s -buildvcs=false" };
    const cwd = join(project.path, "go");
    await run([...OUTSIDE, "go", "test", "-c", "-vet=off", "-o", "suite"], { cwd, env });
    expect((await run(["./suite", "-ginkgo.no-color"], { cwd, env })).stdout).toContain(
      "1 Passed | 0 Failed",
    );
    expect(await engineContents()).toEqual(before);
  });

  test("the vitest examples pass side by side on real nodes, and leave nothing", async () => {
    await addTestcontainers(project);
    const flags = ["--skipLibCheck", "--types", "node", "--lib", "es2023,esnext.disposable"];
    expect((await project.tsc(...flags, "database.test.mts")).stdout).toBe("");
    const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", "--maxWorkers=2", ".test.mts"];
    const { stdout } = await run(vitest, { cwd: project.path, env: { ...user.env, NO_COLOR: "1" } });
    expect(stdout).toMatch(/Tests +4 passed \(4\)/);
    expect(await user.leftOnceReaped()).toEqual({ engine: before, leases: [] });
  });
});
