import { expect, test } from "vitest";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { createCredentials } from "../plane/credentials.js";
import { readState, writeState } from "./state.js";

test("a whole state is read as it was written, with fields that we do not know", async () => {
  const { session, state, ctx } = await fakePlane();
  const apiServer = { address: "10.0.0.2", hostPort: 6443 };
  const rest = { used: true, coreVersion: "v1.11.0", proxy: { NO_PROXY: "a" }, removing: [], later: 1 };
  for (const whole of [state, { ...state, apiServer, ...rest }]) {
    await writeState(session.home, whole, ctx);
    expect(await readState(session.home)).toEqual(whole);
  }
});

test.each([
  ["admin.cert", "missing", ({ admin }) => delete admin.cert],
  ["admin.cert", "another plane's", (state, other) => (state.admin = other.admin)],
  ["admin.key", "cut short", ({ admin }) => (admin.key = admin.key.slice(0, 100))],
  ["admin.key", "another's", ({ admin }, other) => (admin.key = other.admin.key)],
  ["authority.cert", "missing", (state) => delete state.authority],
  ["authority.key", "another's", ({ authority }, other) => (authority.key = other.authority.key)],
  ["signingKey", "empty", (state) => (state.signingKey = "")],
  ["id", "a number", (state) => (state.id = 7)],
  ["engine", "without its socket", ({ engine }) => delete engine.socket],
  ["apiServer", "without its port", (state) => (state.apiServer = { address: "10.0.0.2" })],
  ["apiServer", "missing after use", (state) => (state.used = true)],
  ["coreVersion", "a number", (state) => (state.coreVersion = 1.11)],
  ["proxy", "a text", (state) => (state.proxy = "proxy:3128")],
  ["removing", "no list", (state) => (state.removing = true)],
])("a state whose %s is %s is damaged", async (field, _, damage) => {
  const { session, state, ctx } = await fakePlane();
  damage(state, await createCredentials(ctx.clock));
  await writeState(session.home, state, ctx);
  await expect(readState(session.home)).rejects.toMatchObject({
    message: `${session.home}/plane.json is damaged: its ${field} is missing or not valid`,
    remedy: expect.stringContaining("capd prune"),
  });
});
