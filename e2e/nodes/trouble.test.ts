import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { until } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { engineContents, hasEngine } from "../support/engine.js";
import { CAPD, User } from "../support/user.js";

describe.skipIf(!hasEngine)("trouble", () => {
  let user: User;
  let before: string[];
  beforeEach(async () => {
    user = new User();
    before = await engineContents();
  });
  afterEach(() => user.leave());

  async function refused(...args: string[]) {
    const { code, stderr } = await user.start("up", ...args).done;
    expect(code).toBe(1);
    expect(await engineContents()).toEqual(before);
    expect(existsSync(user.kubeconfig)).toBe(false);
    return stderr;
  }

  /** Presses Ctrl-C in `up` once `reached` no longer throws. */
  async function interrupt(reached: (stderr: string) => unknown) {
    const { child, result, done } = user.start("up");
    await until(() => reached(result.stderr), 120_000);
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 130, stderr: expect.stringContaining("Run the command again") });
  }

  test("with no engine, `up` says how to get one", async () => {
    expect(await refused("--socket", "absent.sock")).toMatch(/absent\.sock.*no such socket\nStart Docker/);
  });

  test("with no permission on the socket, `up` says how to get it", async () => {
    const socket = join(user.directory, "private.sock");
    await testServer((_, response) => response.end(), socket);
    chmodSync(socket, 0);
    // Root passes any file's permissions, unless it gives that up.
    if (process.getuid() === 0)
      user.program = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all", ...CAPD];
    expect(await refused("--socket", socket)).toMatch(/no permission .*private\.sock\nJoin the group/);
  });

  test("with a version that has no image, `up` names the image and a version that has one", async () => {
    expect(await refused("--version", "1.33.999")).toMatch(
      /kindest\/node:v1\.33\.999.*\nChoose .* such as v1/,
    );
  });

  test("`down` removes what Ctrl-C left of a first plane", async () => {
    await interrupt(async () => expect((await engineContents()).join()).toContain("-cluster-api"));
    await user.capd("down");
    expect(await engineContents()).toEqual(before);
  });

  test("after a time-out and after Ctrl-C, `up` goes on with the same machine", async () => {
    // No wait outlasts --wait, not even that for the plane.
    await user.capd("up", "--plane-only");
    const { code, stderr } = await user.start("up", "--wait", "2s").done;
    expect(code).toBe(1);
    expect(stderr).toMatch(/not ready after 2s:\n {2}\w+\/capd\S*: \w+ \(\w+\)\n {4}\w[^]*longer --wait/);
    await interrupt((printed) => expect(printed).toMatch(/kubeadm init/));
    const [{ name }] = (await user.json("status")).machines;
    expect(await user.json("up")).toMatchObject([{ state: "Ready", machines: [{ name }] }]);
  });
});
