import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { parseYaml } from "../../src/base/yaml.js";
import { locateEngine, openRuntime } from "../../src/runtime/discover.js";
import { until } from "../../test/support/context.js";
import { LAB } from "../../test/support/prerequisites.js";
import { runtimeContract } from "../../test/support/runtime-contract.js";
import { engineContents, hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { run, start, User } from "../support/user.js";
import { hasExtra } from "./support/kubectl.js";

const ADDRESS = "192.0.2.1";
const WAYS = {
  TLS: {
    DOCKER_HOST: `tcp://${ADDRESS}:2376`,
    DOCKER_TLS_VERIFY: "1",
    DOCKER_CERT_PATH: join(LAB, "remote/tls"),
  },
  SSH: { DOCKER_HOST: "ssh://lab" },
};

describe.runIf(hasEngine && hasExtra("ssh"))("the lab's Docker as another machine's", () => {
  let sshd;
  beforeAll(async () => {
    vi.stubEnv("PATH", `${join(LAB, "remote/ssh/bin")}:${process.env.PATH}`);
    sshd = start([join(LAB, "remote/ssh/serve")]);
    await until(() => run(["ssh", "lab", "exit"]));
  });
  afterAll(() => {
    sshd.child.kill();
    vi.unstubAllEnvs();
  });

  describe.each(Object.entries(WAYS))("over %s", (_, env) => {
    runtimeContract(async () => ({ runtime: await openRuntime(locateEngine({}, env)), image: TOOLS_IMAGE }));

    test("a cluster comes up, its kubeconfigs name that host and verify, and nothing is left", async () => {
      const [before, user] = [await engineContents(), new User()];
      Object.assign(user.env, env);
      onTestFinished(() => user.leave());
      await user.capd("up", "--workers", "1");
      for (const flags of [[], ["--management"]]) {
        const [{ value }] = parseYaml((await user.capd("kubeconfig", ...flags)).stdout, "kubeconfig");
        expect(value.clusters[0].cluster).toEqual({
          server: expect.stringContaining(`https://${ADDRESS}:`),
          "tls-server-name": "kubernetes",
          "certificate-authority-data": expect.any(String),
        });
      }
      expect(await (await user.api()).size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });

      // The plane remembers its engine.
      for (const name of Object.keys(env)) delete user.env[name];
      await user.capd("down", "--all");
      expect(await engineContents()).toEqual(before);
    });
  });

  test("a client that leaves out TLS is told to use it", async () => {
    const user = new User();
    onTestFinished(() => user.leave());
    expect(await user.start("up", "--socket", WAYS.TLS.DOCKER_HOST).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("set DOCKER_TLS_VERIFY=1"),
    });
  });
});
