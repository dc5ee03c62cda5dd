import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { packagePath } from "../src/base/package.js";
import { until } from "../test/support/context.js";
import { engineContents, isLabEngine } from "./support/engine.js";
import { CAPD, run, User } from "./support/user.js";

const SOURCE = packagePath("e2e/support/small-provider");
const [COMPONENTS, NAME, IMAGE] = [
  join(SOURCE, "components.yaml"),
  "infrastructure-small",
  "localhost/small-provider:dev",
];
const WIDGETS = "/apis/infrastructure.cluster.x-k8s.io/v1alpha1/namespaces/default/widgets";
const EXTENSIONS = "/apis/runtime.cluster.x-k8s.io/v1beta2/extensionconfigs";

const built = new Set<string>();
async function build(name: string) {
  const { stdout } = await run([
    "docker",
    "build",
    "-q",
    "-t",
    IMAGE,
    "--build-arg",
    `BUILD=${name}`,
    SOURCE,
  ]);
  built.add(stdout.trim());
}

// One story, in order.
describe.runIf(isLabEngine)("the day of someone who writes a provider", () => {
  let user: User, before: string[], api;
  const stateOf = async (name) =>
    (await user.json("provider", "ls")).find((each) => each.name === name)?.state;
  const fails = async (...args) => {
    const { code, stderr } = await user.start(...args).done;
    expect(code, stderr).toBe(1);
    return stderr;
  };
  const widget = async (name, annotations = {}) => {
    const object = {
      apiVersion: "infrastructure.cluster.x-k8s.io/v1alpha1",
      kind: "Widget",
      metadata: { name, annotations },
    };
    return JSON.parse(await until(() => api.text("POST", WIDGETS, object), 20_000, 250));
  };
  /** Starts a command that goes on until Ctrl-C, and waits until it has printed this. */
  const going = async (words, ...args) => {
    const command = user.start(...args);
    onTestFinished(() => (command.child.kill("SIGINT"), command.done).then(() => undefined));
    await until(() => expect(command.result.stdout + command.result.stderr).toContain(words), 60_000, 100);
    return command;
  };

  beforeAll(async () => {
    [before, user] = [await engineContents(), new User()];
    await build("one");
  });
  afterAll(async () => {
    await user.capd("down", "--all", "--force");
    await user.leave();
    await run(["docker", "rmi", "--force", ...built]);
  });

  test("it is added, with the Pod's namespace in its arguments, and its webhook is called", async () => {
    expect(await user.json("provider", "add", COMPONENTS)).toMatchObject([
      { name: NAME, state: "running", added: true },
    ]);
    api = await user.api("--management");
    expect((await widget("a")).spec).toEqual({ build: "one" });
    expect((await user.capd("provider", "logs", NAME)).stdout).toBe("build one: --home=small-system\n");
    const { files } = await user.json("logs", "report");
    expect(files).toContain("plane/objects/Widget.yaml");
  });

  test("a new build under the same tag replaces it, at the same address", async () => {
    const watch = await going(`${NAME} runs`, "provider", "add", COMPONENTS, "--watch");
    const addresses = async () => (await user.json("provider", "ls")).map(({ address }) => address);
    const earlier = await addresses();
    await build("two");
    await until(() => expect(watch.result.stderr.split(`${NAME} runs`)).toHaveLength(3), 60_000, 100);
    expect([(await widget("b")).spec, await addresses()]).toEqual([{ build: "two" }, earlier]);
  });

  test("a build that crashes fails `up` with its log, and shows in `ls` and `doctor`", async () => {
    await build("broken");
    expect(await fails("up", "--plane-only")).toMatch(
      /keeps ending with code 2[^]*no credentials for the cloud[^]*provider remove/,
    );
    await until(async () => expect((await user.capd("ls")).stderr).toContain(`${NAME} keeps ending`));
    await until(
      async () => expect((await user.capd("doctor")).stdout).toContain(`capd provider logs ${NAME}`),
      30_000,
    );
  });

  test("as a process of this host it gets the webhook's calls, and other commands leave it so", async () => {
    await build("three");
    const host = await going(
      "build host: --home",
      "provider",
      "run",
      NAME,
      "--",
      process.execPath,
      join(SOURCE, "main.mjs"),
    );
    await user.capd("up", "--plane-only");
    expect([await stateOf(NAME), (await widget("c")).spec]).toEqual(["on-host", { build: "host" }]);
    expect(await fails("provider", "run", NAME, "--", "true")).toContain("already runs on a host");
    expect(await stateOf(NAME)).toBe("on-host");

    host.child.kill("SIGINT");
    expect(await host.done).toMatchObject({ code: 0 });
    expect([await stateOf(NAME), (await widget("d")).spec]).toEqual(["running", { build: "three" }]);
    expect(readdirSync(join(user.env.CAPD_HOME, "providers"))).toEqual([`${NAME}.yaml`]);
  });

  test("if `provider run` is killed, the next command after its relay has ended brings the plane's copy back", async () => {
    const waiting = await going("export KUBECONFIG=", "provider", "run", NAME);
    await until(async () => expect(await stateOf(NAME)).toBe("on-host"));
    waiting.child.kill("SIGKILL");
    await until(async () => expect(await stateOf(NAME)).toBe("exited"), 90_000, 1000);
    await user.capd("ls");
    expect((await widget("e")).spec).toEqual({ build: "three" });
  });

  test("our own manager stands by beside the plane's, and takes its place under `provider run`", async () => {
    const kubeconfig = await user.planeKubeconfig();
    const quiet = ["--health-addr=0", "--diagnostics-address=0"];
    const second = await going(
      "starting",
      "manager",
      "--kubeconfig",
      kubeconfig,
      "--webhook-port=0",
      "--leader-elect",
      ...quiet,
    );
    const host = await going(
      "reconciling",
      "provider",
      "run",
      "infrastructure-docker",
      "--",
      ...CAPD,
      "manager",
    );
    await user.upEmpty();
    await until(async () => expect((await user.json("ls"))[0].endpoint).toMatch(/:6443$/), 60_000, 500);
    expect([host.result.stderr.includes("leading"), second.result.stderr.includes("leading")]).toEqual([
      true,
      false,
    ]);
    second.child.kill();
    await user.capd("down", "empty");
  });

  test("it is not removed while it has objects, and `down --all` names one that it does not delete", async () => {
    expect(await fails("provider", "remove", NAME)).toMatch(/still has objects:\n {2}Widget default\/a\n/);
    await widget("stuck", { stuck: "yes" });
    expect(await fails("down", "--all", "--wait", "3s")).toMatch(
      /not deleted after 3s:\n {2}Widget default\/stuck\n[^]*--force/,
    );
    expect((await user.capd("provider", "logs", NAME)).stdout).toContain("deleted a in the cloud");
  });

  test("with --force it goes with its kinds, and a built-in one does not", async () => {
    await user.capd("provider", "remove", NAME, "--force");
    await until(() => expect(api.get(WIDGETS)).rejects.toThrow("404"));
    const roles = await api.list("/apis/rbac.authorization.k8s.io/v1/clusterroles");
    expect([await stateOf(NAME), roles.filter(({ metadata }) => metadata.name.includes("small"))]).toEqual([
      undefined,
      [],
    ]);
    expect(await fails("provider", "remove", "cluster-api")).toContain("is built in");
  });

  test("core discovers a runtime extension by its Service, and one whose file is deleted goes with the next `up`", async () => {
    const name = (user.env.NAME = "runtime-extension-small");
    await user.capd("provider", "add", COMPONENTS);
    const annotations = { "runtime.cluster.x-k8s.io/inject-ca-from-secret": "small-system/serving" };
    await api.text("POST", EXTENSIONS, {
      apiVersion: "runtime.cluster.x-k8s.io/v1beta2",
      kind: "ExtensionConfig",
      metadata: { name: "small", annotations },
      spec: { clientConfig: { service: { name: "hooks", namespace: "small-system" } } },
    });
    const discovered = expect.arrayContaining([
      expect.objectContaining({ type: "Discovered", status: "True" }),
    ]);
    await until(
      async () => expect((await api.get(`${EXTENSIONS}/small`)).status.conditions).toEqual(discovered),
      60_000,
      500,
    );
    await api.text("DELETE", `${EXTENSIONS}/small`);

    rmSync(join(user.env.CAPD_HOME, "providers", `${name}.yaml`));
    await user.capd("up", "--plane-only");
    expect((await engineContents()).filter((each) => each.includes(name))).toEqual([]);
  });

  test("`down --all` lets it delete its objects first, and leaves nothing", async () => {
    await user.capd("provider", "add", COMPONENTS);
    await widget("last");
    const logs = await going("build three", "provider", "logs", user.env.NAME, "--follow");
    await user.capd("down", "--all");
    expect([(await logs.done).stdout, await engineContents()]).toEqual([
      expect.stringContaining("deleted last in the cloud"),
      before,
    ]);
  });
});
