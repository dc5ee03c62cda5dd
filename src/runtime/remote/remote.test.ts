import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { createAuthority, issueCertificate } from "../../base/certificates.js";
import { systemClock as clock } from "../../base/clock.js";
import { locateEngine, openRuntime } from "../discover.js";
import { engineHost } from "./host.js";

const ask = async (env) => (await openRuntime(locateEngine({}, env))).listNetworks({}, testContext());

async function tlsEngine() {
  const authority = await createAuthority("test", clock);
  const issue = (usage) =>
    issueCertificate(authority, { commonName: usage, usage, hosts: ["127.0.0.1"] }, clock);
  const server = createServer(
    { ...(await issue("server")), ca: authority.cert, requestCert: true },
    (request, response) => response.end(request.url === "/version" ? '{"ApiVersion":"1.45"}' : "[]"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const env = (files, setting = "DOCKER_TLS_VERIFY") => {
    const DOCKER_CERT_PATH = scratch();
    for (const [name, text] of Object.entries(files))
      writeFileSync(join(DOCKER_CERT_PATH, `${name}.pem`), text);
    return { DOCKER_HOST: `tcp://127.0.0.1:${server.address().port}`, DOCKER_CERT_PATH, [setting]: "1" };
  };
  return { env, ca: authority.cert, client: await issue("client") };
}

test("over TLS both sides are checked, and a failure names the directory of the certificates", async () => {
  const { env, ca, client } = await tlsEngine();
  expect(await ask(env({ ca, ...client }))).toEqual([]);
  expect(await ask(env(client, "DOCKER_TLS"))).toEqual([]);
  const stranger = (await createAuthority("other", clock)).cert;
  for (const wrong of [
    env({ ca }),
    env({ ca: stranger, ...client }),
    env({ ca, ...client, key: "nonsense" }),
  ]) {
    const { message, remedy } = await ask(wrong).catch((error) => error);
    expect(message + remedy).toContain(wrong.DOCKER_CERT_PATH);
  }
});

/** Puts this script on the PATH as `ssh`. Returns what gives the arguments of its last run. */
function sshScript(script: string) {
  const directory = scratch();
  writeFileSync(join(directory, "ssh"), `#!/bin/sh\nprintf '%s\\n' "$@" >"$0.args"\n${script}\n`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => readFileSync(join(directory, "ssh.args"), "utf8").trim().split("\n");
}

test("ssh gets the address as plain words, and its complaint is passed on", async () => {
  const args = sshScript("echo 'Permission denied (publickey).' >&2; exit 255");
  await expect(ask({ DOCKER_HOST: "ssh://me@-box:2222/run/a b;$(c).sock" })).rejects.toMatchObject({
    code: "EngineUnavailable",
    message: expect.stringMatching(/\(DOCKER_HOST\): Permission denied \(publickey\)\.$/),
    remedy: expect.stringContaining("`ssh` logs in"),
  });
  expect(args().slice(-7)).toEqual([
    "-l",
    "me",
    "-p",
    "2222",
    "--",
    "-box",
    "docker '--host=unix:///run/a b;$(c).sock' system dial-stdio",
  ]);
  vi.stubEnv("PATH", scratch());
  await expect(ask({ DOCKER_HOST: "ssh://box" })).rejects.toThrow("there is no `ssh` on the PATH");
});

test.each([
  ["/run/docker.sock", "127.0.0.1", "127.0.0.1"],
  ["tcp://localhost:2375", "127.0.0.1", "127.0.0.1"],
  ["tcp://docker:2376", "0.0.0.0", "docker"],
  ["tcp://[fd00::1]:2376", "::", "fd00::1"],
  ["ssh://alias", "0.0.0.0", "box.test"],
])("with the engine at %s, our ports are bound to %s and reached at %s", async (socket, bind, name) => {
  sshScript("echo user me; echo hostname box.test");
  expect(await engineHost(locateEngine({ socket }, {}))).toEqual({ bind, name });
});
