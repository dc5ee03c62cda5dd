import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { MACHINE_DEPLOYMENTS } from "../../../src/api/core.js";
import { LABEL } from "../../../src/base/labels.js";
import { imageFor } from "../../../src/local/features/autoscaler/flags.js";
import { idle } from "../../../src/runtime/fake/programs.js";
import { scratch, until } from "../../support/context.js";
import { VERSION } from "../../support/fake-images.js";
import { capacity, helpers, type Setting } from "./setting.js";

export const IMAGE = imageFor(VERSION);

/** Like the real one, it ends at a flag that it does not know. */
export const fakeAutoscaler = {
  programs: {
    "/cluster-autoscaler": (process) => {
      if (!process.argv.includes("--nonsense")) return idle(process);
      process.log("unknown flag: --nonsense\n");
      return 2;
    },
  },
};

export function autoscalerCases(setting: Setting) {
  const {
    plane: { engine, ctx },
    capd,
  } = setting;
  const { get, viewOf, add } = helpers(setting);
  const running = () => engine.list({ [LABEL.autoscales]: true }, ctx);
  beforeEach(() => {
    engine.images.set(IMAGE, fakeAutoscaler);
    onTestFinished(() => capd.run("autoscale --off"));
  });

  test("the published image runs unprivileged, once, and goes with its last group", async () => {
    await add("a", "--replicas 0 --simulated");
    const { container, image, groups } = await capd.json("autoscale --group a --min 1 --max 4");
    expect([image, groups[0]]).toMatchObject([
      expect.stringMatching(/cluster-autoscaler:v1\.37\.\d+$/),
      { desired: 1, autoscale: { min: 1, max: 4 } },
    ]);
    const spec = engine.specOf(container);
    expect([spec.user, spec.access, spec.mounts, spec.ports]).toEqual([
      "65532:65532",
      undefined,
      undefined,
      [],
    ]);
    const config = String(await engine.getFile(container, "/etc/capd/management.conf", ctx));
    expect(config).toContain("https://plane.internal:6443");
    expect(config).not.toContain("client-key");
    expect(JSON.stringify(spec)).not.toContain(/token: (\S+)/.exec(config)[1]);
    expect(await capd.json("prune")).toEqual([]);

    const [first] = await running();
    await capd.run("autoscale --group worker --max 1");
    await capd.run("autoscale --group a --max 5");
    expect([await running(), (await viewOf("a")).autoscale]).toEqual([[first], { min: 1, max: 5 }]);
    await capd.run("autoscale --flag scan-interval=7s");
    expect(engine.specOf(container).args.filter((flag) => flag.includes("scan"))).toEqual([
      "--scan-interval=7s",
    ]);

    await capd.run("autoscale --group a --off");
    expect(await running()).toHaveLength(1);
    await capd.run("autoscale --group worker --off");
    expect([await running(), (await viewOf("a")).desired]).toEqual([[], 1]);
  });

  test.each([
    ["autoscale", 2, /no group of the cluster capd is autoscaled\nGive --group and --max/],
    ["autoscale --group worker", 2, /no largest size/],
    ["autoscale --group worker --min 3 --max 2", 2, /at least 3 machines and at most 2/],
    ["autoscale --group worker --group typo --max 2", 1, /has no group typo/],
    ["autoscale --group worker --max 1100", 1, /holds 1024 Nodes/],
    ["autoscale --group worker --max 2 --image absent:1", 1, /absent:1[^]*--image or --binary/],
    ["autoscale --group worker --karpenter", 1, /topology would put its size back/],
  ])("`%s` is refused, and changes nothing", async (line, code, message) => {
    expect(await capd.refused(line, code)).toMatch(message);
    expect([(await viewOf("worker")).autoscale, await running()]).toEqual([undefined, []]);
  });

  test("one that ends as it starts is reported with its log, and removed", async () => {
    expect(await capd.refused("autoscale --group worker --max 1 --flag nonsense")).toContain(
      "unknown flag: --nonsense",
    );
    expect(await running()).toEqual([]);
  });

  test("--binary takes the container's place, starts again when it is rebuilt, and is the only one", async () => {
    const path = join(scratch(), "autoscaler");
    const build = (version) => {
      writeFileSync(`${path}.new`, `#!/bin/sh\necho "build ${version}: $*"\nexec sleep 600\n`, {
        mode: 0o755,
      });
      renameSync(`${path}.new`, path);
    };
    build(1);
    await capd.run("autoscale --group worker --max 1");
    const command = capd.background(`autoscale --binary ${path}`);
    await until(() => expect(command.output.stderr).toContain("build 1: --cloud-provider=clusterapi"));
    const kubeconfig = /--kubeconfig=(\S+)/.exec(command.output.stderr)[1];
    expect(existsSync(kubeconfig)).toBe(true);

    await capd.run("autoscale --group worker --max 2");
    expect([(await viewOf("worker")).autoscale.max, await running()]).toEqual([2, []]);
    expect(await capd.refused(`autoscale --binary ${path}`)).toContain("already runs an autoscaler");
    build(2);
    await until(() => expect(command.output.stderr).toContain("build 2:"));
    expect((await command.end()).code).toBe(0);

    expect((await capd.run("autoscale --print")).stdout.split("\n")).toContain(`--kubeconfig=${kubeconfig}`);
    await capd.run("autoscale --off");
    expect(existsSync(kubeconfig)).toBe(false);
  });

  test("--karpenter offers a group with its size, follows a new shape, and is undone by --off", async () => {
    await add("k", "--replicas 0 --simulated --cpu 2 --memory 4Gi --gpus 1");
    const metadata = async () => (await get(MACHINE_DEPLOYMENTS, "capd-k")).metadata;
    const before = await metadata();
    await capd.run("autoscale --group k --max 2");
    await capd.run("autoscale --group k --karpenter");
    expect([(await viewOf("k")).autoscale, await running()]).toEqual([undefined, []]);
    expect(await metadata()).toMatchObject({
      labels: { "node.cluster.x-k8s.io/karpenter-member": "" },
      annotations: {
        [capacity("cpu")]: "2",
        [capacity("memory")]: "4Gi",
        [capacity("maxPods")]: "110",
        [capacity("gpu-type")]: "nvidia.com/gpu",
        [capacity("gpu-count")]: "1",
        [capacity("labels")]: expect.stringContaining("node.kubernetes.io/instance-type=k"),
      },
    });
    await capd.run("scale --group k --cpu 3");
    expect((await metadata()).annotations[capacity("cpu")]).toBe("3");
    await capd.run("autoscale --off");
    const { labels, annotations } = await metadata();
    expect([labels, annotations[capacity("labels")], annotations[capacity("cpu")]]).toEqual([
      before.labels,
      before.annotations[capacity("labels")],
      undefined,
    ]);
  });
}
