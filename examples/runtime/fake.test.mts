import { createContext, FakeRuntime, hasCode, type ContainerRuntime, type Context } from "capd/runtime";
import { beforeEach, expect, test } from "vitest";

/** The code under test. It has to be safe to call again after any failure. */
async function ensureDatabase(engine: ContainerRuntime, ctx: Context) {
  const spec = { name: "db", image: "db:1", labels: {}, network: "app", limits: { cpus: 2 } };
  await engine.ensureImage(spec.image, ctx);
  await engine.create(spec, ctx).catch((error: unknown) => {
    if (!hasCode(error, "NameInUse")) throw error;
  });
  await engine.start("db", ctx);
  return (await engine.exec("db", { argv: ["ready"] }, ctx)).exitCode === 0;
}

const ctx = createContext();
let fake: FakeRuntime;

beforeEach(async () => {
  fake = new FakeRuntime();
  fake.registry.set("db:1", { programs: { ready: () => 0 } });
  await fake.createNetwork({ name: "app", labels: {}, subnets: [] }, ctx);
});

test("it recovers when the answer to a create is lost", async () => {
  fake.faults.fail("create", { when: "after", code: "EngineUnavailable" });
  await expect(ensureDatabase(fake, ctx)).rejects.toMatchObject({ code: "EngineUnavailable" });
  expect(await ensureDatabase(fake, ctx)).toBe(true);
  expect(fake.specOf("db")?.limits).toEqual({ cpus: 2 });
});

test("it recovers when the engine is back", async () => {
  fake.faults.down();
  await expect(ensureDatabase(fake, ctx)).rejects.toMatchObject({ code: "EngineUnavailable" });
  fake.faults.up();
  expect(await ensureDatabase(fake, ctx)).toBe(true);
});

test("a slow pull ends at the deadline", async () => {
  fake.faults.delay("ensureImage", 60_000);
  await expect(ensureDatabase(fake, createContext({ timeoutMs: 50 }))).rejects.toMatchObject({
    code: "Timeout",
  });
});
