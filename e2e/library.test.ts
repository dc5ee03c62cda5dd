import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LABEL } from "../src/base/labels.js";
import { until } from "../test/support/context.js";
import { OUTSIDE, PackedProject } from "../test/support/packed.js";
import { LAB } from "../test/support/prerequisites.js";
import { ctx, engineContents, hasEngine, isLabEngine, runtime } from "./support/engine.js";
import { NO_MACHINES } from "./support/manifests.js";
import { run, start, User } from "./support/user.js";

const CONSUMER = `
import type { KubeConfig } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { CapdError, startCluster, withCluster, type ClusterNode } from "capd/testing";

export async function use(): Promise<[KubeConfig, ClusterNode[], number, string]> {
  await using cluster = await startCluster({ workers: 2, groups: [{ name: "a", cpu: 2 }] });
  // @ts-expect-error
  await startCluster({ worker: 2 });
  // @ts-expect-error
  await cluster.delete({ kind: "Pod" });
  // @ts-expect-error
  await cluster.nodes.workers[0].exec("ls");
  const size = await withCluster({}, ({ nodes }) => nodes.all.length);
  return [cluster.kubeConfig, [...cluster.nodes.workers], size, new CapdError("Timeout", "").code];
}
`;

// `capd/testing` as a user gets it, on a real plane. No cluster here has a machine, so none is privileged.
describe.skipIf(!hasEngine)("the packed library", () => {
  const project = new PackedProject();
  let user: User, before: string[];
  const options = () => ({ cwd: project.path, env: user.env });
  const example = () =>
    run([process.execPath, "--test", "--test-reporter=tap", "management.test.cjs"], options());
  const balancers = async () =>
    (await runtime.list({ [LABEL.role]: "external-load-balancer" }, ctx)).filter(
      ({ name }) => !before.includes(`container /${name}`),
    );
  const leases = () => readdirSync(join(user.env.CAPD_HOME, "leases"));
  const leftOnceReaped = () =>
    until(
      async () => {
        expect(existsSync(join(user.env.CAPD_HOME, "plane.json"))).toBe(false);
        return { engine: await engineContents(), leases: leases() };
      },
      120_000,
      500,
    );

  beforeAll(async () => {
    [before, user] = [await engineContents(), new User()];
    await project.install("examples/testing");
    project.write("cluster.yaml", NO_MACHINES);
  }, 600_000);
  afterAll(async () => {
    project.remove();
    await user.leave();
  });

  test.each(["consumer.mts", "consumer.cts"])("%s has the right types", async (name) => {
    project.write(name, CONSUMER);
    expect((await project.tsc("--skipLibCheck", "--lib", "es2023,esnext.disposable", name)).stdout).toBe("");
  });

  test("the vitest examples have the right types", async () => {
    const flags = ["--skipLibCheck", "--types", "node", "--lib", "es2023,esnext.disposable"];
    expect((await project.tsc(...flags, "web.test.mts", "operator.test.mts")).stdout).toBe("");
  });

  test("four workers pass the node:test example at once, from CommonJS, and leave nothing", async () => {
    for (const { stdout } of await Promise.all(Array.from({ length: 4 }, example)))
      expect(stdout).toContain("# pass 1\n# fail 0\n");
    expect(await leftOnceReaped()).toEqual({ engine: before, leases: [] });
  });

  test("four workers share one plane, and nothing outlives them when their process groups get SIGKILL", async () => {
    project.write(
      "worker.mjs",
      'import { startCluster } from "capd/testing";\nawait startCluster({ manifests: ["cluster.yaml"], cni: "none" });',
    );
    const workers = Array.from({ length: 4 }, () =>
      start([process.execPath, "worker.mjs"], { ...options(), detached: true }),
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
        async () => expect([(await balancers()).length, leases().length]).toEqual([3, 3]),
        60_000,
        500,
      );
      expect(await user.json("ls")).toHaveLength(3);
    } finally {
      workers.forEach(kill);
    }
    expect(await leftOnceReaped()).toEqual({ engine: before, leases: [] });
    expect(existsSync(user.kubeconfig)).toBe(false);
  });

  test("a plane that the command made outlasts the library's use of it", async () => {
    await user.capd("up", "--plane-only");
    await example();
    // For longer than a reaper waits for the next user.
    await new Promise((resolve) => setTimeout(resolve, 15_000));
    expect([
      JSON.parse(readFileSync(join(user.env.CAPD_HOME, "plane.json"), "utf8")).used,
      await user.json("ls"),
    ]).toEqual([true, []]);
    await user.capd("down", "--all");
  });

  test.runIf(isLabEngine)("the workflow passes actionlint", async () => {
    expect((await run([join(LAB, "actionlint/bin/actionlint"), "workflow.yaml"], options())).stdout).toBe("");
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
});
