import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { until } from "../../test/support/context.js";
import { hasLabPrograms } from "../../test/support/prerequisites.js";
import { upstreamExample } from "../../test/support/upstream.js";
import { ctx, hasEngine, runtime } from "../support/engine.js";
import { User } from "../support/user.js";

const hasExamples = hasLabPrograms();

describe.skipIf(!hasEngine)("users' manifests", () => {
  let user: User;
  beforeAll(() => void (user = new User()));
  afterAll(() => user.leave());

  const example = (name: string) => upstreamExample(name, DEFAULT_VERSION);

  test.runIf(hasExamples)(
    "upstream's simple-cluster.yaml comes up Ready, changed only in version",
    async () => {
      await user.capd("up", "-f", user.write("cluster.yaml", example("simple-cluster.yaml")));
      expect(await (await user.api("my-cluster")).size()).toEqual({
        controlPlanes: 1,
        workers: 1,
        notReady: 0,
      });
      await user.capd("down", "my-cluster");
    },
  );

  test.runIf(hasExamples)(
    "B3: when kubeadm fails, `up` shows its output and the remedy, and `down` still works",
    async () => {
      const broken = example("simple-cluster.yaml").replace(
        "    initConfiguration:\n",
        "$&      skipPhases: [no-such-phase]\n",
      );
      const { code, stderr } = await user.start("up", "-f", user.write("broken.yaml", broken)).done;
      expect(code).toBe(1);
      expect(stderr).toMatch(
        /cannot become ready:\n.*BootstrapCompleted \(Failed\)\n.*kubeadm init.*exited with code/,
      );
      expect(stderr).toMatch(/no-such-phase[^]*delete this Machine/);
      await user.capd("down", "my-cluster");
      expect(await user.json("ls")).toEqual([]);
    },
  );

  test("`--cni FILE` installs the file, and no pod network of ours", async () => {
    const manifest = "{ apiVersion: v1, kind: ConfigMap, metadata: { name: cni, namespace: kube-system } }";
    await user.capd("up", "--cni", user.write("cni.yaml", manifest), "--wait", "0");
    const api = await until(() => user.api(), 60_000);
    await until(() => api.get("/api/v1/namespaces/kube-system/configmaps/cni"), 180_000);
    await until(async () => expect(await api.size()).toEqual({ controlPlanes: 0, workers: 0, notReady: 1 }));
    const [node] = (await api.nodes()).notReady;
    expect(String((await runtime.exec(node, { argv: ["ls", "-A", "/etc/cni/net.d"] }, ctx)).stdout)).toBe("");
  });
});
