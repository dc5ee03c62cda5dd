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

export function testingCases(project: PackedProject) {
  test.each(["consumer.mts", "consumer.cts"])("%s has the right types", async (name) => {
    project.write(name, CONSUMER);
    expect((await project.tsc("--skipLibCheck", "--lib", "es2023,esnext.disposable", name)).stdout).toBe("");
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
