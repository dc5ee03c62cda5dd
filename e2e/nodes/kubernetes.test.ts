import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { until } from "../../test/support/context.js";
import { runtimeContract } from "../../test/support/runtime-contract.js";
import { hasEngine, TOOLS_IMAGE } from "../support/engine.js";
import { PodHost } from "../support/pod-host.js";

describe.skipIf(!hasEngine)("the runtime contract on a host cluster", () => {
  let host: PodHost, runtime;
  beforeAll(async () => {
    host = new PodHost();
    await host.start(0, [TOOLS_IMAGE]);
    runtime = await host.runtime();
  });
  afterAll(() => host.owner.leave());

  async function occupy(port: number) {
    await host.kubectl("create", "service", "nodeport", "other", "--tcp=80", `--node-port=${port}`);
    onTestFinished(() => host.kubectl("delete", "service", "other"));
  }
  runtimeContract(() => ({ runtime, image: TOOLS_IMAGE, occupy }));

  test("no object is left", () => until(async () => expect(await host.contents()).toEqual([])));
});
