import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { upstreamExample, upstreamFlavor } from "../../test/support/upstream.js";
import { hasEngine } from "../support/engine.js";
import { deployWeb, fetchFrom, loadTools } from "../support/pods.js";
import { User } from "../support/user.js";
import { containersOf } from "./support/kubectl.js";

// simple-cluster.yaml is among the usual end-to-end tests, and development-mp in day-two.test.ts.
describe.skipIf(!hasEngine || !hasLabPrograms())("upstream's manifests, changed only in version", () => {
  let user: User;
  beforeAll(() => void (user = new User()));
  afterAll(() => user.leave());

  async function upAndDown(flags: string[], workers: number, check = async (_) => {}) {
    await user.capd("up", "my-cluster", ...flags, "--wait", "4m");
    const api = await user.api("my-cluster");
    expect(await api.size()).toEqual({ controlPlanes: 1, workers, notReady: 0 });
    await check(api);
    await user.capd("down", "my-cluster");
    return containersOf("my-cluster");
  }
  const example = (name: string) => ["-f", user.write(name, upstreamExample(name, DEFAULT_VERSION))];

  test.each([
    ["simple-cluster-without-kcp.yaml", 1],
    ["machine-pool.yaml", 2],
  ])("%s", async (name, workers) => {
    expect(await upAndDown(example(name), workers)).toEqual([]);
  });

  test("simple-cluster-ipv6.yaml, whose Pods talk across nodes", async () => {
    const left = await upAndDown(example("simple-cluster-ipv6.yaml"), 1, async (api) => {
      const { controlPlanes, workers } = await api.nodes();
      await loadTools([...controlPlanes, ...workers]);
      await deployWeb(api, 1);
      const { answer, addresses } = await fetchFrom(api, controlPlanes[0], "http://web");
      expect(addresses).toEqual([expect.stringMatching(/^fd00:100:96:/)]);
      expect(answer.from).toBe(addresses[0]);
    });
    expect(left).toEqual([]);
  });

  test("the flavor development, whose failure domain becomes a zone", async () => {
    const left = await upAndDown([...upstreamFlavor("development"), "--workers", "1"], 1, async (api) => {
      const [node] = await api.list("/api/v1/nodes?labelSelector=node-role.kubernetes.io/control-plane");
      expect(node.metadata.labels["topology.kubernetes.io/zone"]).toMatch(/^fd[1-5]$/);
    });
    expect(left).toEqual([]);
  });
});
