import { beforeEach, expect, test, vi } from "vitest";
import { FakeClock, testContext, until } from "../../../test/support/context.js";
import { outcomeOf } from "../../../test/support/fake-api.js";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { sleep } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { SERVER_PARTS } from "../../base/labels.js";
import { launch } from "../../network/launch.js";
import { providerNames } from "../providers/sources.js";
import { awaitApiServer } from "./install.js";
import { healthOf, keepingPlane } from "./keep.js";
import { Parts } from "./parts.js";
import { withPlaneLock, writeState } from "../host/state.js";

vi.mock("./ensure.js");
vi.mock("./install.js");
beforeEach(() => void vi.mocked(awaitApiServer).mockResolvedValue("data"));

test.each([
  ["runs", "aaaa", undefined],
  ["has ended", "aa--", 6],
  ["was down at the first look", "-", 0],
  ["has just come back", "a-bb", 3],
  ["has stayed up since", "a-bbb", undefined],
  ["has another boot at each look", "abcde", 3],
  ["ends soon after each start", "a-b-cc-", 3],
])("a part that %s, with the boots %s, is down since the second %s", (_, boots, second) => {
  const health = boots
    .split("")
    .reduce(
      (before, boot, look) =>
        healthOf(before, { state: boot === "-" ? "exited" : "running", startedAt: boot }, look * 3000),
      undefined,
    );
  expect(health.downSince).toBe(second && second * 1000);
});

/** A wait of an hour beside a plane of fake containers. */
async function kept() {
  const { session, engine, state: made, ctx: plain } = await fakePlane();
  const { runtime } = engine;
  const write = (more) =>
    withPlaneLock(
      session,
      (ctx) =>
        writeState(
          session.home,
          { ...made, used: true, apiServer: { address: "a", hostPort: 1 }, ...more },
          ctx,
        ),
      plain,
    );
  await write();
  const [parts, manager] = [new Parts(runtime, made.id, { CLOUD_TOKEN: "open-sesame" }), { ends: false }];
  runtime.images.set("part", {
    entrypoint: async ({ ctx, log }) => {
      log("trying open-sesame at https://me:hunter22@cloud.example\nout of memory\n");
      return manager.ends ? 1 : sleep(2 ** 30, ctx).catch(() => 0);
    },
  });
  for (const part of [...SERVER_PARTS, ...(await providerNames(session.home))])
    await launch(runtime, { spec: { ...parts.specOf(part, "1"), image: "part" } }, plain);
  const clock = new FakeClock();
  const work = (ctx) => sleep(3_600_000, ctx);
  const outcome = outcomeOf(keepingPlane({ session, engine, parts }, work, testContext(clock)));
  const began = clock.now();
  /** Each look reads files, so the clock waits for the next one to be due. */
  const pass = async (ms) => {
    for (const end = clock.now() + ms; clock.now() < end && !outcome.error;) {
      await clock.advance(3000);
      await until(() => expect(outcome.error ?? clock.pending === 2).toBeTruthy(), 30_000, 1);
    }
    return clock.now() - began;
  };
  const stop = (part) => runtime.stop(parts.nameOf(part), plain);
  const stateOf = async (part) => (await runtime.find(parts.nameOf(part), plain)).state;
  return { runtime, manager, outcome, write, pass, stop, stateOf };
}

test.each(["infrastructure-docker", "apiserver"])(
  "%s is started again, each time, and the wait goes on",
  async (part) => {
    const { outcome, pass, stop, stateOf } = await kept();
    for (let time = 1; time <= 5; time++) {
      await stop(part);
      await pass(15_000);
      expect(await stateOf(part)).toBe("running");
    }
    expect(outcome).toEqual({});
  },
);

test("a part that keeps ending ends the wait within a minute, with its log", async () => {
  const { manager, outcome, pass, stop } = await kept();
  manager.ends = true;
  await stop("infrastructure-docker");
  expect(await pass(120_000)).toBeLessThan(60_000);
  expect(outcome.error).toMatchObject({
    code: "PlaneFailed",
    message: expect.stringMatching(/infrastructure-docker keeps ending[^]*out of memory/),
  });
  expect(outcome.error.message).toContain("trying [redacted] at https://me:[redacted]@cloud.example");
});

test("so does one that cannot be started, with the engine's reason", async () => {
  const { runtime, outcome, pass, stop } = await kept();
  await stop("etcd");
  vi.spyOn(runtime, "start").mockRejectedValue(new CapdError("EngineError", "no space left"));
  expect(await pass(120_000)).toBeLessThan(60_000);
  expect(outcome.error.message).toMatch(/etcd cannot be started: no space left/);
});

test("a plane that the user stops stays stopped, and the wait says so", async () => {
  const { outcome, write, pass, stop, stateOf } = await kept();
  await write({ stopped: true });
  await stop("infrastructure-docker");
  await pass(6000);
  expect(outcome.error.message).toBe("the management plane was stopped meanwhile");
  expect(await stateOf("infrastructure-docker")).toBe("exited");
});

test("an engine may be away for half a minute, but not for a whole one", async () => {
  const { runtime, outcome, pass } = await kept();
  const away = () =>
    vi.spyOn(runtime, "list").mockRejectedValue(new CapdError("EngineUnavailable", "no engine"));
  const list = away();
  await pass(30_000);
  list.mockRestore();
  await pass(6000);
  expect(outcome).toEqual({});
  away();
  await pass(60_000);
  expect(outcome.error.code).toBe("EngineUnavailable");
});
