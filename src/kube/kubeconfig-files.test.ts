import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FakeClock, scratch, testContext, until } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { createAuthority } from "../base/certificates.js";
import { explain } from "../base/errors.js";
import { toBase64 } from "../base/text.js";
import { formatYaml } from "../base/yaml.js";
import { findConnection } from "./find-connection.js";
import { Transport } from "./transport.js";

const V1 = "client.authentication.k8s.io/v1";
const EXEC = { apiVersion: V1, command: "./plugin" };
const credential = (status) => JSON.stringify({ apiVersion: V1, kind: "ExecCredential", status });
/** Gives the token t1 at its first run, then t2, and so on. */
const counting = (status = {}) =>
  `n=$(grep -c . "$0.runs"); printf '${credential({ token: "t%s", ...status })}' "$n"`;

/** A kubeconfig with this user, `files` beside it, and a server that answers with the headers that it got. */
async function setUp(user, files: Record<string, string> = {}, more = {}) {
  const directory = scratch();
  const path = (name: string) => join(directory, name);
  const revoked = new Set<string>();
  const { url } = await testServer(({ headers }, response) =>
    response.writeHead(revoked.has(headers.authorization) ? 401 : 200).end(JSON.stringify(headers)),
  );
  const config = {
    clusters: [{ name: "c", cluster: { server: url, "insecure-skip-tls-verify": true, ...more } }],
    users: [
      { name: "other", user: { tokenFile: "absent" } },
      { name: "u", user },
    ],
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    "current-context": "c",
  };
  writeFileSync(path("config"), formatYaml(config));
  for (const [name, text] of Object.entries(files)) {
    const content = name === "plugin" ? `#!/bin/sh\necho $$ >>"$0.runs"\n${text}\n` : text;
    writeFileSync(path(name), content, { mode: 0o755 });
  }
  const { connection } = await findConnection(path("config"), { PATH: process.env.PATH, OURS: "kept" });
  const transport = new Transport(connection);
  onTestFinished(() => transport[Symbol.dispose]());
  const clock = new FakeClock();
  const ctx = testContext(clock);
  const headers = (within = ctx) => transport.json({ method: "GET", path: "/" }, within);
  const sent = async (within = ctx) => (await headers(within)).authorization;
  /** The process ids of the plugin's runs. */
  const runs = () => readFileSync(path("plugin.runs"), "utf8").trim().split("\n").map(Number);
  return { url, path, revoked, connection, transport, clock, ctx, headers, sent, runs };
}

const ended = (pid: number) => until(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"));

test("tokenFile is found beside the kubeconfig, and read at each request", async () => {
  const { path, sent } = await setUp({ tokenFile: "token" }, { token: "one\n" });
  expect(await sent()).toBe("Bearer one");
  writeFileSync(path("token"), "two");
  expect(await sent()).toBe("Bearer two");
});

test("tokenFile comes before a token, and both before a plugin", async () => {
  const user = { tokenFile: "token", token: "inline", exec: EXEC };
  const { path, sent } = await setUp(user, { token: "file", plugin: counting() });
  expect(await sent()).toBe("Bearer file");
  rmSync(path("token"));
  expect([await sent(), existsSync(path("plugin.runs"))]).toEqual(["Bearer inline", false]);
});

test.each([
  [{ tokenFile: "token" }, {}, /cannot read the token file .*token: ENOENT/],
  [{ tokenFile: "token" }, { token: "\n" }, /the token file .*token is empty/],
  [{ tokenFile: ["hunter2"] }, {}, /config .*tokenFile/],
  [{ exec: { apiVersion: V1 } }, {}, /config .*exec\.command/],
])("the user %j with the files %j is refused at once", async (user, files, message) => {
  const error = await setUp(user, files).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "InvalidInput", message: expect.stringMatching(message) });
  expect(explain(error)).not.toContain("hunter2");
});

test("all of an impersonation is sent", async () => {
  const { headers } = await setUp({
    token: "t",
    as: "jo",
    "as-uid": "7",
    "as-groups": ["a", "b"],
    "as-user-extra": { "example.test/scope": ["view"] },
  });
  expect(await headers()).toMatchObject({
    "impersonate-user": "jo",
    "impersonate-uid": "7",
    "impersonate-group": "a, b",
    "impersonate-extra-example.test%2fscope": "view",
  });
});

test.each([true, false])(
  "a plugin gets its input, with provideClusterInfo %s",
  async (provideClusterInfo) => {
    const exec = { ...EXEC, args: ["a $b"], env: [{ name: "ITS", value: "own" }], provideClusterInfo };
    const plugin = `cat; printf '%s\\n' "$1" "$OURS $ITS" "$KUBERNETES_EXEC_INFO" >"$0.input"; ${counting()}`;
    const { url, path, sent } = await setUp(
      { exec },
      { plugin, ca: "PEM" },
      {
        "certificate-authority": "ca",
        "tls-server-name": "kubernetes",
        extensions: [{ name: "client.authentication.k8s.io/exec", extension: { audience: "x" } }],
      },
    );
    expect(await sent()).toBe("Bearer t1");
    const [argument, variables, info] = readFileSync(path("plugin.input"), "utf8").split("\n");
    expect([argument, variables]).toEqual(["a $b", "kept own"]);
    const cluster = {
      server: url,
      "tls-server-name": "kubernetes",
      "insecure-skip-tls-verify": true,
      "certificate-authority-data": toBase64("PEM"),
      config: { audience: "x" },
    };
    expect(JSON.parse(info)).toEqual({
      apiVersion: V1,
      kind: "ExecCredential",
      spec: { interactive: false, ...(provideClusterInfo && { cluster }) },
    });
  },
);

test("requests share a plugin's token until it is refused, and are then sent with the next", async () => {
  const { revoked, sent, runs } = await setUp({ exec: EXEC }, { plugin: counting() });
  const three = () => Promise.all([sent(), sent(), sent()]);
  expect([...(await three()), await sent()]).toEqual(Array(4).fill("Bearer t1"));
  revoked.add("Bearer t1");
  expect(await three()).toEqual(Array(3).fill("Bearer t2"));
  revoked.add("Bearer t2").add("Bearer t3");
  await expect(sent()).rejects.toMatchObject({ code: "Forbidden" });
  expect(runs()).toHaveLength(3);
});

test("a plugin runs again when its token has expired", async () => {
  const plugin = counting({ expirationTimestamp: "2026-01-01T00:10:00Z" });
  const { clock, sent } = await setUp({ exec: EXEC }, { plugin });
  await sent();
  await clock.advance(599_000);
  expect(await sent()).toBe("Bearer t1");
  await clock.advance(1000);
  expect(await sent()).toBe("Bearer t2");
});

test("a plugin may give a certificate", async () => {
  const { cert, key } = await createAuthority("test", new FakeClock());
  const answer = credential({ clientCertificateData: cert, clientKeyData: key });
  const { connection, ctx } = await setUp({ exec: EXEC }, { plugin: 'cat "${0%/*}/answer"', answer });
  expect(await connection.options(ctx)).toMatchObject({ cert, key });
});

test.each([
  ["echo hunter2; echo hunter2 >&2; exit 3", /failed \(3\)/],
  ["echo hunter2", /no ExecCredential/],
  ["echo null", /no ExecCredential/],
  [`echo '${credential({})}'`, /no ExecCredential/],
  [`echo '${credential({ clientKeyData: "hunter2" })}'`, /no ExecCredential/],
  [`echo '${credential({ token: "hunter2", expirationTimestamp: "soon" })}'`, /no ExecCredential/],
])("a plugin that does `%s` is named, is not quoted, and is tried again", async (plugin, message) => {
  const { path, sent, runs } = await setUp({ exec: EXEC }, { plugin });
  const text = explain(await sent().catch((error) => error));
  expect(text).toMatch(message);
  expect(text).toContain(path("plugin"));
  expect(text).not.toContain("hunter2");
  await expect(sent()).rejects.toThrow(message);
  expect(runs()).toHaveLength(2);
});

test("for a plugin that is missing, its installHint is the remedy", async () => {
  const { sent } = await setUp({ exec: { ...EXEC, command: "capd-absent", installHint: "Ask Jo for it." } });
  await expect(sent()).rejects.toMatchObject({
    message: "the credential plugin capd-absent is not installed",
    remedy: "Ask Jo for it.",
  });
});

test("a plugin that hangs outlasts a request that gives up, and is ended at its deadline", async () => {
  const { clock, sent, runs } = await setUp({ exec: EXEC }, { plugin: "trap '' TERM; exec sleep 20" });
  const brief = testContext(clock);
  const [first, second] = [sent(brief), sent()].map((request) => request.catch((error) => error.message));
  await until(() => expect(runs()[0]).toBeGreaterThan(0));
  brief.abort(new Error("gave up"));
  expect(await first).toBe("gave up");
  await clock.advance(30_000);
  expect(await second).toMatch(/plugin gave no answer within 30s$/);
  expect(runs()).toHaveLength(1);
  await ended(runs()[0]);
});

test("a plugin ends with the client", async () => {
  const { transport, sent, runs } = await setUp({ exec: EXEC }, { plugin: "exec sleep 20" });
  const request = sent().catch((error) => error);
  await until(() => expect(runs()[0]).toBeGreaterThan(0));
  transport[Symbol.dispose]();
  expect(await request).toMatchObject({ code: "ApiUnavailable" });
  await ended(runs()[0]);
});
