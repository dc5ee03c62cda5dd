import { expect, test } from "vitest";
import { MACHINES } from "../../../src/api/core.js";
import { DOCKER_MACHINES } from "../../../src/api/kinds.js";
import { toBase64 } from "../../../src/base/text.js";
import { SECRETS } from "../../../src/kube/builtins.js";
import { until } from "../../support/context.js";
import type { HostPlane } from "../../support/host-plane.js";
import { gate, Stage } from "../../support/stage.js";

export function bootstrapCases(plane: HostPlane) {
  const { engine } = plane;

  test("a manager that stops in the middle of a bootstrap repeats nothing", async () => {
    const stage = await Stage.open(plane);
    const second = gate();
    engine.onStep = (_, script) => (script === "two" ? second.opened : undefined);
    await stage.cluster();
    const name = await stage.machine("m", { data: { runcmd: ["one", "two", "three"] } });
    await stage.condition(DOCKER_MACHINES, "m", "BootstrapCompleted", {
      message: "Running step 3 of 4 (two)",
    });
    expect((await stage.get(DOCKER_MACHINES, "m")).status.initialization).toEqual({ provisioned: true });

    await plane.stopManager();
    second.open();
    await until(() => expect(engine.steps.get(name)).toContain("three"));
    await plane.restartManager();
    await stage.ready("m");
    expect(engine.steps.get(name)).toEqual(["files", "one", "two", "three"]);
  });

  test("a failed command is shown with its code and output, and no secret", async () => {
    const stage = await Stage.open(plane);
    const secret = "correct-horse-battery";
    engine.onStep = async (_, script) =>
      script === "mount-share"
        ? { code: 32, output: `using ${secret}\nsent ${toBase64(`${secret}\n`)}\nmount: access denied\n` }
        : undefined;
    await stage.cluster();
    const data = {
      write_files: [{ path: "/etc/share.pass", content: `${secret}\n` }],
      runcmd: ["mount-share", "join"],
    };
    const name = await stage.machine("m", { data });
    const { message } = await stage.condition(DOCKER_MACHINES, "m", "BootstrapCompleted", {
      reason: "Failed",
    });
    expect(message).toContain("step 2 of 3 (mount-share) exited with code 32");
    expect(message).toContain("mount: access denied");
    await until(async () =>
      expect((await stage.events()).map(({ type, reason }) => `${type} ${reason}`)).toContain(
        "Warning Failed",
      ),
    );

    const everything = JSON.stringify([
      plane.log,
      await stage.events(),
      await stage.list(DOCKER_MACHINES),
      await stage.list(MACHINES),
    ]);
    expect(everything).not.toContain(secret);
    expect(everything).not.toContain(toBase64(secret).slice(0, 16));
    expect(engine.steps.get(name)).toEqual(["files", "mount-share"]);
    expect(engine.containers.get(name).running).toBe(true);
    await stage.delete(MACHINES, "m");
    await stage.gone(DOCKER_MACHINES, "m");
    expect(engine.containers.has(name)).toBe(false);
  });

  test("a key that we skip gets an Event, and the rest runs", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    const name = await stage.machine("m", {
      data: { ntp: { enabled: true }, runcmd: ["echo {{ ds.meta_data.hostname }}"] },
    });
    await stage.ready("m");
    expect(engine.steps.get(name)).toEqual(["files", `echo ${name}`]);
    await until(async () =>
      expect(
        (await stage.events()).find(({ reason }) => reason === "BootstrapDataSkipped").message,
      ).toContain('"ntp"'),
    );
  });

  test("Ignition's unit is started, its failure is shown, and what a container cannot do gets an Event", async () => {
    const stage = await Stage.open(plane);
    engine.onStep = async (_, script) =>
      script.includes("main=kubeadm.service") ? { code: 1, output: "no route with swordfish\n" } : undefined;
    await stage.cluster();
    const contents = "[Service]\nEnvironment=WORD=swordfish\nExecStart=/etc/kubeadm.sh\n";
    const value = JSON.stringify({
      ignition: { version: "2.3.0" },
      storage: { disks: [{ device: "/dev/sdb" }] },
      systemd: { units: [{ name: "kubeadm.service", enabled: true, contents }] },
    });
    await stage.create(SECRETS, "m", { stringData: { format: "ignition", value } });
    await stage.machine("m");
    const { message } = await stage.condition(DOCKER_MACHINES, "m", "BootstrapCompleted", {
      reason: "Failed",
    });
    expect(message).toContain("step 2 of 2 (start kubeadm.service) exited with code 1");
    expect(message).toContain("no route with [redacted]");
    await until(async () =>
      expect(
        (await stage.events()).find(({ reason }) => reason === "BootstrapDataSkipped").message,
      ).toContain("storage.disks"),
    );
  });

  test("data in a format that we lack is refused by name", async () => {
    const stage = await Stage.open(plane);
    await stage.cluster();
    await stage.create(SECRETS, "m", { stringData: { format: "talos", value: "{}" } });
    await stage.machine("m");
    const { message } = await stage.condition(DOCKER_MACHINES, "m", "BootstrapCompleted", {
      reason: "InvalidConfiguration",
    });
    expect(message).toContain("its format is talos");
  });
}
