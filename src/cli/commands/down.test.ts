import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { fakePlane } from "../../../test/support/fake-plane.js";
import { Parts } from "../../local/plane/parts.js";
import { ensureApiServer } from "../../local/plane/servers.js";
import { openRuntime } from "../../runtime/discover.js";
import { runCli } from "../program.js";

vi.mock("../../runtime/discover.js", async (original) => ({
  ...(await original()),
  openRuntime: vi.fn<typeof openRuntime>(),
}));

async function emptyHome() {
  const plane = await fakePlane();
  const { home } = plane.session;
  vi.mocked(openRuntime).mockResolvedValue(plane.engine.runtime);
  async function capd(line) {
    let said = "";
    const stream = { write: (text) => void (said += text) };
    const env = { CAPD_HOME: home, HOME: home, CAPD_SOCKET: join(home, "absent.sock") };
    const code = await runCli(line.split(" "), {
      env,
      stdout: stream,
      stderr: stream,
      signal: plane.ctx.signal,
    });
    return { code, said };
  }
  return { ...plane, capd };
}

test.each(["down --all", "down"])(
  "`%s` names what runs on after CAPD_HOME was deleted, and leaves it",
  async (line) => {
    const { engine, state, ctx, capd } = await emptyHome();
    await ensureApiServer(new Parts(engine.runtime, state.id), state, ctx);
    const { code, said } = await capd(line);
    expect(code).toBe(0);
    expect(said).toContain("the plane capd-plane-test-pla, with 2 containers: `capd prune test-plane`");
    expect(said).not.toContain("nothing to remove");
    expect(await engine.runtime.list({}, ctx)).toHaveLength(2);
  },
);

test("with nothing on the engine either, there is nothing to remove", async () => {
  const { capd } = await emptyHome();
  expect(await capd("down --all")).toEqual({ code: 0, said: "There is nothing to remove.\n" });
});
