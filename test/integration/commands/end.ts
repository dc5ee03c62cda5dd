import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MACHINE_DEPLOYMENTS } from "../../../src/api/core.js";
import { LABEL } from "../../../src/base/labels.js";
import { ensureAutoscaler } from "../../../src/local/features/autoscaler/container.js";
import { writeKubeconfigs } from "../../../src/local/features/autoscaler/files.js";
import { fakeAutoscaler, IMAGE } from "./autoscaler.js";
import type { Setting } from "./setting.js";

export function endCases({ plane, capd }: Setting) {
  const { engine, ctx } = plane;
  const states = async () =>
    Object.fromEntries(
      (await engine.list({ [LABEL.autoscales]: true }, ctx)).map(({ labels, state }) => [
        labels[LABEL.autoscales],
        state,
      ]),
    );

  test("`stop`, `start` and `down` take a cluster's autoscaler along, and `down --all` every one", async () => {
    engine.images.set(IMAGE, fakeAutoscaler);
    const other = { name: "other", namespace: "default" };
    const access = {
      management: { server: "https://plane.internal" },
      workload: { server: "https://other.internal" },
    };
    await ensureAutoscaler(capd.parts, { metadata: other }, { image: IMAGE, access, flags: [] }, ctx);
    await writeKubeconfigs(capd.home, other, access);
    await capd.run("scale --group last --simulated --wait 45s");
    await capd.run("autoscale --group last --max 2 --print");
    await capd.run("autoscale");

    await capd.run("stop");
    expect(await states()).toEqual({ capd: "exited", other: "running" });
    await capd.run("start --wait 0");
    expect(await states()).toEqual({ capd: "running", other: "running" });

    await capd.run("down --wait 90s");
    expect([await states(), readdirSync(join(capd.home, "autoscalers"))]).toEqual([
      { other: "running" },
      ["other_default"],
    ]);
    expect((await plane.client.list(MACHINE_DEPLOYMENTS, {}, ctx)).items).toEqual([]);
    await capd.run("down --all");
    expect([await engine.list({}, ctx), existsSync(join(capd.home, "autoscalers"))]).toEqual([[], false]);
  });
}
