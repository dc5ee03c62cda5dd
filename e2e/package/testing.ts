import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LAB } from "../../test/support/prerequisites.js";
import { engineContents, hasEngine, isLabEngine } from "../support/engine.js";
import { LibraryUser } from "../support/library-user.js";
import type { PackedProject } from "../support/packed.js";
import { run } from "../support/user.js";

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

const JEST_SUITE = `
const { startCluster, startManagement } = require("capd/testing");

test("Node's own errors are known for what they are", () =>
  expect(startCluster({ config: "absent.yaml" })).rejects.toThrow("there is no file absent.yaml"));

test("a plane starts, and takes objects", async () => {
  const plane = await startManagement();
  await plane.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { b: "c" } });
  expect((await plane.list({ kind: "ConfigMap", name: "a" }))[0].data).toStrictEqual({ b: "c" });
  expect(plane.kubeConfig.getCurrentContext()).toBe("capd.management");
  await plane.stop();
}, 300_000);
`;

export function testingCases(project: PackedProject) {
  test.each(["consumer.mts", "consumer.cts"])("%s has the right types", async (name) => {
    project.write(name, CONSUMER);
    expect((await project.tsc(name)).stdout).toBe("");
  });

  test.each([
    ["node16", "node16"],
    ["commonjs", "node10"],
  ])("TypeScript 5 takes both exports from CommonJS, under %s and %s", async (module, resolution) => {
    project.write(
      "older.ts",
      `import { FakeRuntime, type ContainerRuntime } from "capd/runtime";
      import { startCluster, type Cluster } from "capd/testing";
      export const both: [ContainerRuntime, Promise<Cluster>] = [new FakeRuntime(), startCluster()];
      // @ts-expect-error
      void startCluster({ worker: 2 });`,
    );
    const flags = ["--module", module, "--moduleResolution", resolution, "--esModuleInterop"];
    expect((await project.tsc5(...flags, "older.ts")).stdout).toBe("");
  });

  test("the vitest examples have the right types", async () => {
    const flags = ["--skipLibCheck", "--types", "node", "--lib", "es2023,esnext.disposable"];
    expect((await project.tsc(...flags, "web.test.mts", "operator.test.mts")).stdout).toBe("");
  });

  test.runIf(isLabEngine)("the workflow passes actionlint", async () => {
    expect(
      (await run([join(LAB, "actionlint/bin/actionlint"), "workflow.yaml"], { cwd: project.path })).stdout,
    ).toBe("");
  });

  test.runIf(hasEngine)("under Jest a plane starts, and nothing is left", async () => {
    const [before, user] = [await engineContents(), new LibraryUser(project)];
    onTestFinished(() => user.leave());
    project.write("management.jest.test.cjs", JEST_SUITE);
    const jest = [process.execPath, "node_modules/jest/bin/jest.js", "management.jest.test.cjs"];
    expect((await run(jest, user.options)).stderr).toContain("2 passed, 2 total");
    expect(await user.leftOnceReaped()).toEqual({ engine: before, leases: [] });
  });

  test.runIf(hasEngine)(
    "four workers pass the node:test example at once, from CommonJS, and leave nothing",
    async () => {
      const [before, user] = [await engineContents(), new LibraryUser(project)];
      onTestFinished(() => user.leave());
      for (const { stdout } of await Promise.all(Array.from({ length: 4 }, () => user.runExample())))
        expect(stdout).toContain("# pass 1\n# fail 0\n");
      expect(await user.leftOnceReaped()).toEqual({ engine: before, leases: [] });
    },
  );
}
