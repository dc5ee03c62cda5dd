import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { CAPD, run, start } from "../../e2e/support/user.js";
import { SERVER_PARTS } from "../../src/base/labels.js";
import { runCli } from "../../src/cli/program.js";
import { providerNames } from "../../src/local/providers/sources.js";
import { readState } from "../../src/local/host/state.js";
import { scratch, testContext } from "../support/context.js";
import { dockerStub } from "../support/docker-stub.js";
import { HostPlane } from "../support/host-plane.js";
import { KUBERNETES_BIN } from "../support/host-servers.js";
import { hasLabPrograms, LAB } from "../support/prerequisites.js";

// The commands on a plane of processes. No cluster turns Ready there, so the wait for that is replaced.

const published = vi.hoisted(() => ({ server: "https://127.0.0.1:1", token: "secret" }));
vi.mock("../../src/local/plane/ensure.js", () => ({
  ensurePlane: ({ home }) => readState(home),
}));
vi.mock("../../src/local/wait/settle.js", async () => {
  const { clusterView } = await import("../../src/local/view/cluster.js");
  return {
    settle: async (_plane, clusters, waitMs) =>
      clusters.map((cluster) => ({ view: clusterView([], cluster), access: waitMs ? published : undefined })),
  };
});

const MANIFEST = `{ apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: { name: "\${CLUSTER_NAME}" },
  spec: { infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerCluster, name: none } } }`;

describe.skipIf(!hasLabPrograms())("contexts, from `up` to `down`", () => {
  const plane = new HostPlane();
  beforeAll(() => plane.start());
  afterAll(() => plane.stop());

  async function user() {
    const directory = scratch();
    const [home, usual, other, manifest] = ["home", "config", "other", "m.yaml"].map((name) =>
      join(directory, name),
    );
    const { socket } = await dockerStub([...SERVER_PARTS, ...(await providerNames(home))]);
    const { server } = plane.access;
    const state = {
      format: 1,
      id: "test-plane",
      engine: { id: "stub", socket },
      used: true,
      ...plane.keys,
      apiServer: { address: "127.0.0.1", hostPort: Number(new URL(server).port) },
    };
    mkdirSync(home);
    writeFileSync(join(home, "plane.json"), JSON.stringify(state));
    writeFileSync(manifest, MANIFEST);
    const env = { HOME: directory, CAPD_HOME: home, CAPD_SOCKET: socket, KUBECONFIG: usual };
    async function capd(...args) {
      const output = { stdout: "", stderr: "" };
      const stream = (name) => ({ write: (text) => void (output[name] += text) });
      const io = { env, stdout: stream("stdout"), stderr: stream("stderr"), signal: testContext().signal };
      expect(await runCli(args, io), output.stderr).toBe(0);
      return output;
    }
    const up = (name, ...flags) => capd("up", name, "-f", manifest, ...flags);
    const built = (...args) => start([...CAPD, ...args], { env }).done;
    const kubectl = async (...args) =>
      (await run([join(LAB, KUBERNETES_BIN, "kubectl"), "config", ...args], { env })).stdout.trim();
    return { home, usual, other, env, capd, up, built, kubectl };
  }

  test("`start` and `down` follow the context to where `up` put it", async () => {
    const { capd, up, built, kubectl, usual, other, home } = await user();
    const { stderr } = await up("placed", "--kubeconfig", other, "--context", "no");
    expect(stderr).toContain(`kubectl --kubeconfig ${other} --context no get nodes`);
    published.server = "https://127.0.0.1:2";
    await capd("start", "placed");
    const server = ["view", "--minify", "-o", "jsonpath={.current-context} {.clusters[0].cluster.server}"];
    expect(await kubectl("--kubeconfig", other, ...server)).toBe(`no ${published.server}`);
    // kubectl writes the whole file anew.
    await kubectl("--kubeconfig", other, "rename-context", "no", "renamed");
    expect(await built("down", "placed")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("is gone"),
    });
    expect([existsSync(usual), existsSync(other), readdirSync(home)]).toEqual([false, false, ["plane.json"]]);
  });

  test("with no flag the context is capd-NAME, and with --no-kubeconfig there is none", async () => {
    const { capd, up, kubectl, usual } = await user();
    expect((await up("alone", "--no-kubeconfig")).stderr).toContain("capd kubeconfig alone > alone.conf");
    expect(JSON.parse((await up("alone", "-o", "json")).stdout)[0]).not.toHaveProperty("kubeconfig");
    expect(existsSync(usual)).toBe(false);
    const [{ kubeconfig }] = JSON.parse((await capd("up", "usual", "-o", "json")).stdout);
    expect([kubeconfig, await kubectl("current-context")]).toEqual([
      { context: "capd-usual", path: usual },
      "capd-usual",
    ]);
    expect((await capd("up", "usual")).stderr).toContain(
      `Its context is now the current one in ${usual}. Try:\n\n  kubectl --context capd-usual get nodes\n`,
    );
  });

  test("`down --all` finds every context, whatever KUBECONFIG has become", async () => {
    const { up, built, env, usual, other, home } = await user();
    await up("first");
    await up("second", "--kubeconfig", other);
    env.KUBECONFIG = join(home, "absent");
    expect(await built("down", "--all")).toMatchObject({ code: 0 });
    expect(readFileSync(usual, "utf8")).not.toContain("capd");
    expect([existsSync(other), readdirSync(home)]).toEqual([false, []]);
  });

  test("the built command lists, completes and guesses the names of clusters", async () => {
    const { up, built, home } = await user();
    await up("guessed", "--wait", "0");
    expect(await built("ls")).toMatchObject({ stdout: expect.stringContaining("guessed"), stderr: "" });
    expect((await built("status", "geussed")).stderr).toContain("Did you mean guessed?");
    expect((await built("__complete", "--", "down", "gu")).stdout).toBe("words\nguessed\t\n");
    writeFileSync(join(home, "plane.json"), JSON.stringify({ ...(await readState(home)), stopped: true }));
    expect((await built("__complete", "--", "start", "")).stdout).toBe("words\nguessed\t\n");
  });
});
