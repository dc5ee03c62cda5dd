import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toBase64 } from "../src/base/text.js";
import { locateEngine, openRuntime } from "../src/runtime/discover.js";
import { scratch } from "../test/support/context.js";
import { pullContract } from "../test/support/pull-contract.js";
import { ctx, hasEngine, location } from "./support/engine.js";
import { LOGIN, openRegistry } from "./support/registry.js";

/** The engine as a user with this Docker configuration has it, and a helper named `test` with this script. */
function engineOfUser(config, helper = "exit 1") {
  const directory = scratch();
  writeFileSync(join(directory, "config.json"), JSON.stringify(config));
  writeFileSync(join(directory, "docker-credential-test"), `#!/bin/sh\n${helper}\n`, { mode: 0o755 });
  return openRuntime(
    locateEngine({ socket: location.socket }, { DOCKER_CONFIG: directory, PATH: directory }),
  );
}

describe.skipIf(!hasEngine)("pulls by a real engine", () => {
  pullContract(async () => ({ runtime: await engineOfUser({}), ...(await openRegistry(location)) }));

  test("the user's auths open a private image, and go to no other registry", async () => {
    const [own, other] = [await openRegistry(location), await openRegistry(location)];
    const auth = toBase64(`${LOGIN.username}:${LOGIN.password}`);
    const engine = await engineOfUser({ auths: { [`https://${own.host}/v1/`]: { auth } } });
    await engine.ensureImage(`${(await own.publish(LOGIN)).repository}:1`, ctx);
    await expect(engine.ensureImage(`${(await other.publish(LOGIN)).repository}:1`, ctx)).rejects.toThrow(
      "no credentials were sent",
    );
    expect([own.received.size, other.received.size]).toEqual([1, 0]);
  });

  test("a credential helper opens a private image", async () => {
    const { host, publish, received } = await openRegistry(location);
    const helper = `read -r host; [ "$1 $host" = "get ${host}" ] && echo '{"Username":"bob","Secret":"helped"}'`;
    const engine = await engineOfUser({ credHelpers: { [host]: "test" } }, helper);
    await engine.ensureImage(`${(await publish({ username: "bob", password: "helped" })).repository}:1`, ctx);
    expect([...received]).toEqual(["bob:helped"]);
  });

  test("a broken helper stops no public pull, and is named when a private one fails", async () => {
    const { publish } = await openRegistry(location);
    const engine = await engineOfUser({ credsStore: "test" });
    await engine.ensureImage(`${(await publish()).repository}:1`, ctx);
    await expect(engine.ensureImage(`${(await publish(LOGIN)).repository}:1`, ctx)).rejects.toThrow(
      "no credentials were sent: docker-credential-test failed",
    );
  });
});
