import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { formatYaml, parseYaml } from "../../src/base/yaml.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { until } from "../../test/support/context.js";
import { available, LAB } from "../../test/support/prerequisites.js";
import { upstreamExample } from "../../test/support/upstream.js";
import { engineContents, isLabEngine } from "../support/engine.js";
import { startJob, WAYS } from "../support/job.js";
import { PackedProject } from "../support/packed.js";
import { run, User } from "../support/user.js";
import { prepareUpstreamsNodes } from "./support/kind.js";
import { containersOf, hasExtra } from "./support/kubectl.js";

const PODMAN = join(LAB, "podman.sock");
const podman = (...args) =>
  run([join(LAB, "podman/tools/bin/podman"), "--url", `unix://${PODMAN}`, ...args], {
    env: { HOME: join(LAB, "podman") },
  });

/** Upstream's provider asks for the published image by its digest, and counts on a host that forwards packets. */
function exampleForUpstream() {
  const text = upstreamExample("simple-cluster.yaml", DEFAULT_VERSION);
  const objects = parseYaml(text, "example").map(({ value }) => value);
  for (const { kind, spec } of objects) {
    if (kind === "DockerMachineTemplate")
      spec.template.spec = { customImage: `kindest/node:${DEFAULT_VERSION}` };
  }
  prepareUpstreamsNodes(objects);
  return formatYaml(...objects);
}

describe.runIf(isLabEngine)("the packed package, on real nodes", () => {
  const project = new PackedProject();
  beforeAll(() => project.install("examples/testing"));
  afterAll(() => project.remove());

  function newUser() {
    const user = new User();
    user.program = [join(project.path, "node_modules/.bin/capd")];
    onTestFinished(() => user.leave());
    return user;
  }

  test.each(Object.keys(WAYS))(
    "Jest fetches a page from a Service, in a job that has only %s",
    async (way) => {
      const [before, cleaner] = [await engineContents(), newUser()];
      const job = await startJob(WAYS[way], project.path);
      onTestFinished(async () => {
        await job.end();
        await cleaner.capd("prune", "--older-than", "0");
      });
      const { stderr } = await job.shell("node node_modules/jest/bin/jest.js page.test.cjs");
      expect(stderr).toContain("1 passed, 1 total");
      const left = async () => (await engineContents()).filter((each) => !each.includes("/job-"));
      await until(async () => expect(await left()).toEqual(before), 120_000, 500);
    },
  );

  test.runIf(available(existsSync(PODMAN), "the lab's podman (npm run lab -- engines podman)"))(
    "an engine with no images and no network brings a cluster up from one file",
    async () => {
      onTestFinished(async () => {
        rmSync(join(LAB, "done/podman-images"), { force: true });
        await run(["bash", packagePath("scripts/lab.sh"), "engines", "podman"]);
      });
      const [connected, runner] = [newUser(), newUser()];
      const file = join(connected.directory, "capd.tar");
      await connected.capd("images", "save", file, "--workers", "1");

      await podman("rmi", "--all", "--force");
      expect((await podman("images", "--quiet")).stdout).toBe("");
      delete runner.env.CAPD_COMPONENTS;
      Object.assign(runner.env, { CAPD_RUNTIME: "podman", CAPD_SOCKET: PODMAN });
      await runner.capd("images", "load", file);
      await runner.capd("up", "--workers", "1");
      expect(await (await runner.api()).size()).toEqual({ controlPlanes: 1, workers: 1, notReady: 0 });
    },
  );

  test.runIf(hasExtra("upstream-provider"))(
    "upstream's Docker provider makes a cluster as a process of this host, and ours comes back",
    async () => {
      const hadNetwork = (await engineContents()).includes("network kind");
      onTestFinished(async () => {
        if (!hadNetwork) await run(["docker", "network", "rm", "--force", "kind"]);
      });
      const user = newUser();
      const components = join(
        LAB,
        "extras/upstream/infrastructure-docker/v1.14.2/infrastructure-components.yaml",
      );
      const program = join(LAB, "extras/bin/upstream-provider");
      const host = user.start("provider", "run", components, "--network", "kind", "--", program);
      const end = () => (host.child.kill("SIGINT"), host.done);
      onTestFinished(() => end().then(() => undefined));
      await until(() => expect(host.result.stderr).toContain("Starting workers"), 240_000, 500);

      const manifests = user.write("cluster.yaml", exampleForUpstream());
      await user.capd("up", "my-cluster", "-f", manifests, "--cni", "none");
      const { controlPlanes, workers } = await (await user.api("my-cluster")).nodes();
      expect([controlPlanes.length, workers.length]).toEqual([1, 1]);
      const labels = (await containersOf("my-cluster")).flatMap((container) => Object.keys(container.labels));
      expect(labels.filter((label) => label.startsWith("capd."))).toEqual([]);

      await user.capd("down", "my-cluster");
      expect([await containersOf("my-cluster"), (await end()).code]).toEqual([[], 0]);
      expect(await user.json("provider", "ls")).toContainEqual(
        expect.objectContaining({ name: "infrastructure-docker", state: "running", added: false }),
      );
    },
  );
});
