import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FakeClock, scratch, testContext, until } from "../../test/support/context.js";
import { locateEngine } from "./discover.js";

function user(config, helpers: Record<string, string> = {}) {
  const HOME = scratch();
  mkdirSync(join(HOME, ".docker"));
  // Located first, since nothing may be read before a pull.
  const { userLogins } = locateEngine({ socket: "/unused" }, { HOME, PATH: `${HOME}:/usr/bin:/bin` });
  if (config)
    writeFileSync(
      join(HOME, ".docker/config.json"),
      typeof config === "string" ? config : JSON.stringify(config),
    );
  for (const [name, script] of Object.entries(helpers))
    writeFileSync(join(HOME, `docker-credential-${name}`), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { HOME, login: (host, clock?) => userLogins(host, testContext(clock)) };
}

const answering = (name) => `printf '{"Username":"${name}","Secret":"%s %s"}' "$1" "$(cat)"`;

test("a registry's own helper comes before the store, and an empty one means the file", async () => {
  const { login } = user(
    {
      credsStore: "store",
      credHelpers: { "a.io": "own", "b.io": "" },
      auths: { "https://b.io/v1/": { username: "file" } },
    },
    { store: answering("store"), own: answering("<token>") },
  );
  expect(await login("a.io")).toEqual({ registry: "a.io", identityToken: "get a.io" });
  expect(await login("b.io")).toEqual({ registry: "b.io", username: "file" });
  expect(await login("docker.io")).toMatchObject({
    username: "store",
    password: "get https://index.docker.io/v1/",
  });
});

test("no file, no entry and a helper that knows none all mean no login", async () => {
  const unknown = { test: "echo credentials not found in native keychain; exit 1" };
  for (const { login } of [
    user(),
    user({ auths: { "b.io": { username: "b" } } }),
    user({ credsStore: "test" }, unknown),
  ])
    expect(await login("a.io")).toBeUndefined();
});

test.each([
  ['{"auths": hunter2', "", "config.json is not a JSON object"],
  [{ auths: { "a.io": { auth: "hunter2" } } }, "", "not the base64 of USER:PASSWORD"],
  [{ credsStore: "absent" }, "", "docker-credential-absent is not on the PATH"],
  [{ credsStore: "../test" }, "", "other than a plain name"],
  [{ credsStore: "test" }, "echo hunter2; echo hunter2 >&2; exit 3", "docker-credential-test failed (3)"],
  [{ credsStore: "test" }, "echo hunter2", "something other than a login"],
])("%j with the helper %j is explained without a quotation", async (config, script, reason) => {
  const error = await user(config, { test: script })
    .login("a.io")
    .catch((failure) => failure);
  expect(error.message).toContain(reason);
  expect(error.message).not.toContain("hunter2");
});

test("a helper that hangs is given up on", async () => {
  const clock = new FakeClock();
  const { HOME, login } = user({ credsStore: "test" }, { test: 'touch "$HOME/began"; exec sleep 600' });
  const failure = login("a.io", clock).catch((error) => error);
  await until(() => expect(existsSync(join(HOME, "began"))).toBe(true));
  await clock.advance(30_000);
  expect((await failure).message).toBe("docker-credential-test gave no answer within 30s");
});
