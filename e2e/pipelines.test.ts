import { existsSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../src/base/package.js";
import { until } from "../test/support/context.js";
import { ctx, engineContents, isLabEngine, runtime } from "./support/engine.js";
import { startJob, WAYS } from "./support/job.js";
import { NO_MACHINES } from "./support/manifests.js";
import { run, start, User } from "./support/user.js";

const WITH_PORT = `${NO_MACHINES}spec:\n  loadBalancer: { ports: [{ port: 30080 }] }\n`;
const CAPD = 'capd() { node dist/cli/main.cjs "$@"; }';
const CONNECT = "node -e 'net.connect(process.argv[2], process.argv[1], () => process.exit())'";

function newUser() {
  const user = new User();
  onTestFinished(() => user.leave());
  return user;
}

describe.runIf(isLabEngine)("in a pipeline", () => {
  test("a job with only the socket reaches the plane and a cluster's port, and `prune` spares them until it ends", async () => {
    const [before, cleaner] = [await engineContents(), newUser()];
    const job = await startJob(WAYS.socket, packagePath(""));
    onTestFinished(async () => {
      await job.end();
      await cleaner.capd("prune", "--older-than", "0");
    });
    await job.shell(`${CAPD}\ncapd up empty -f - --cni none --wait 0 <<'EOF'\n${WITH_PORT}EOF`);
    const published = async () =>
      JSON.parse((await job.shell(`${CAPD}\ncapd status empty -o json`)).stdout).ports[0];
    const { hostIP, hostPort } = await until(published, 60_000, 500);
    expect(hostIP).not.toMatch(/^(127|0)\./);
    await job.shell(`${CONNECT} ${hostIP} ${hostPort}`);

    expect(await cleaner.json("prune", "--older-than", "0")).toEqual([]);
    await job.end();
    expect(await cleaner.json("prune", "--older-than", "1h")).toEqual([]);
    const removed = await cleaner.json("prune", "--older-than", "0");
    expect([removed.map(({ kind }) => kind), await engineContents()]).toEqual([["plane", "cluster"], before]);
  });

  test("a plane that is out of reach fails within --wait, as JSON that names the setting", async () => {
    const user = newUser();
    const other = await startJob({ mounts: [] }, user.directory);
    onTestFinished(() => other.end());
    user.env.CAPD_ENGINE_HOST = other.address;
    const { code, stdout } = await user.start("up", "--plane-only", "--wait", "2s", "-o", "json").done;
    expect([code, JSON.parse(stdout).error]).toEqual([
      1,
      {
        code: "PlaneFailed",
        message: expect.stringContaining(
          `did not come up in 2s: its API server at https://${other.address}:`,
        ),
        remedy: expect.stringContaining("CAPD_ENGINE_HOST"),
      },
    ]);
  });

  test("the action saves the images, starts a plane, shows the logs of a failed job and removes it all", async () => {
    const [before, user] = [await engineContents(), newUser()];
    const path = (name) => join(user.directory, name);
    const files = Object.fromEntries(
      ["ENV", "PATH", "STATE", "OUTPUT"].map((name) => [`GITHUB_${name}`, user.write(name, "")]),
    );
    const told = (file, prefix = "") =>
      Object.fromEntries(
        [...readFileSync(path(file), "utf8").matchAll(/^(\w+)<<.*\n(.*)/gm)].map(([, name, value]) => [
          prefix + name,
          value,
        ]),
      );
    const inputs = { INPUT_ARGS: " --plane-only\n", INPUT_IMAGES: path("capd.tar"), INPUT_UP: "true" };
    const env = {
      ...process.env,
      ...files,
      ...inputs,
      CAPD_HOME: "",
      KUBECONFIG: "",
      RUNNER_TEMP: user.directory,
    };
    const step = (name, more = {}) =>
      run([process.execPath, packagePath(`action/${name}.mjs`)], { env: { ...env, ...more } });

    await step("main");
    user.env.CAPD_HOME = told("ENV").CAPD_HOME;
    const installed = join(readFileSync(path("PATH"), "utf8").trim(), "capd");
    expect((await run([installed, "provider", "ls"], { env: { ...env, ...told("ENV") } })).stdout).toMatch(
      /cluster-api +running/,
    );
    const { stdout } = await step("post", { ...told("STATE", "STATE_"), INPUT_STATUS: "failure" });
    expect(stdout).toMatch(
      /::group::plane\/.*infrastructure-docker\/console\.log\n::stop-commands::[^]*reconciling/,
    );
    expect(await engineContents()).toEqual(before);

    // On another runner, with no network.
    const other = newUser();
    delete other.env.CAPD_COMPONENTS;
    expect((await other.start("images", "list").done).stderr).toContain("cannot download");
    const loaded = await other.json("images", "load", path("capd.tar"));
    expect(loaded).toEqual(await other.json("images", "list", "--plane-only"));
    expect(loaded.files).toHaveLength(3);
  });

  test("`images load` brings back an image that the engine lacks, and says what is wrong with any other file", async () => {
    const [user, image] = [newUser(), "localhost/carried:1"];
    await run(["sh", "-c", `tar -c -C "$0" LICENSE | docker import - ${image}`, packagePath("")]);
    onTestFinished(() => start(["docker", "rmi", image]).done.then(() => undefined));
    const components = readFileSync(packagePath("e2e/support/small-provider/components.yaml"), "utf8");
    const provider = user.write("provider.yaml", components.replace("localhost/small-provider:dev", image));
    const id = await runtime.imageId(image, ctx);
    await user.capd("images", "save", "all.tar", "--plane-only", "--provider", provider);
    await run(["docker", "save", "-o", join(user.directory, "docker.tar"), image]);
    await run(["docker", "rmi", image]);
    await user.capd("images", "load", "all.tar");
    expect(await runtime.imageId(image, ctx)).toBe(id);

    truncateSync(join(user.directory, "all.tar"), 50_000_000);
    for (const [file, words] of [
      ["all.tar", "is cut short"],
      ["docker.tar", "is not a file of `capd images save`"],
      ["provider.yaml", "is not a file of `capd images save`"],
      ["absent.tar", "cannot read absent.tar: no such file"],
    ])
      expect(await user.start("images", "load", file).done).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(words),
      });
    const refused = await user.start("images", "save", "absent/all.tar", "--plane-only").done;
    expect([refused.stderr, existsSync(join(user.directory, "absent"))]).toEqual([
      expect.stringContaining("cannot write"),
      false,
    ]);
  });
});
