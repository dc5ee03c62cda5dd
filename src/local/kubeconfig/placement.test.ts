import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch, testContext } from "../../../test/support/context.js";
import { digest } from "../../base/text.js";
import { forgetContexts } from "./contexts.js";
import { checkPlacement, forgetPlacements, placeContext, refreshContexts } from "./placement.js";

const THEIRS = `apiVersion: v1
kind: Config
clusters:
- name: work # mine
  cluster:
    server: https://work.test
users:
- name: work
  user:
    token: mine
contexts:
- name: work
  context:
    cluster: work
    user: work
current-context: ""
`;
const ACCESS = { server: "https://127.0.0.1:1", token: "secret" };
const ownerOf = (cluster) => ({ plane: "p1", namespace: "default", cluster });

/** As the first release wrote it, with a mark on the context alone. `context` is what the user has renamed that to. */
function firstFormat(name, { context = name, user = name } = {}) {
  return THEIRS.replace("users:", `- name: ${name}\n  cluster:\n    server: https://127.0.0.1:2\nusers:`)
    .replace("contexts:", `- name: ${name}\n  user:\n    token: old\ncontexts:`)
    .replace(
      'current-context: ""',
      `- name: ${context}
  context:
    cluster: ${name}
    user: ${user}
    namespace: apps
    extensions:
    - name: capd
      extension:
        format: 1
        plane: p1
        namespace: default
        cluster: dev
current-context: ${context}`,
    );
}

function user(content = THEIRS) {
  const directory = scratch();
  const [usual, other, home] = ["config", "other.conf", "home"].map((name) => join(directory, name));
  writeFileSync(usual, content);
  const session = { home, env: { KUBECONFIG: usual } };
  const warnings = [];
  const ctx = { ...testContext(), log: { warn: (_, message) => warnings.push(message) } };
  const text = (path = usual) => readFileSync(path, "utf8");
  return {
    directory,
    usual,
    other,
    home,
    session,
    ctx,
    warnings,
    text,
    check: (choice, names = ["dev"]) =>
      checkPlacement(
        session,
        names.map((name) => ({ name })),
        choice,
      ),
    up: (choice = {}, name = "dev") => placeContext(session, ownerOf(name), choice, ACCESS, ctx),
    down: (name = "dev") => forgetPlacements({ home, env: {} }, ownerOf(name), ctx),
    names: (path = usual) =>
      ["clusters", "users", "contexts"].map((list) =>
        parse(text(path))
          [list].map(({ name }) => name)
          .join(),
      ),
  };
}

test("the file and the name hold for a later `up`, and `down` needs to be told neither", async () => {
  const { up, down, other, text, names, home, directory } = user();
  const placed = { path: other, context: "my dev" };
  expect(await up({ kubeconfig: relative(".", other), context: "my dev" })).toEqual(placed);
  expect(await up()).toEqual(placed);
  expect([names(other), statSync(other).mode & 0o777]).toEqual([["capd-dev", "capd-dev", "my dev"], 0o600]);
  expect(JSON.parse(text(join(home, "contexts.json")))).toEqual({
    format: 1,
    clusters: [
      { ...ownerOf("dev"), kubeconfig: other, context: "my dev", files: [{ path: other, made: true }] },
    ],
  });
  await down();
  expect([text(), readdirSync(directory), readdirSync(home)]).toEqual([THEIRS, ["config", "home"], []]);
});

test("a file that we made goes with its last entry, and one of the user's stays", async () => {
  const { up, down, other, names, text } = user();
  await up({ kubeconfig: other }, "a");
  await up({ kubeconfig: other }, "b");
  await down("a");
  expect(names(other)).toEqual(["capd-b", "capd-b", "capd-b"]);
  await down("b");
  expect(existsSync(other)).toBe(false);
  writeFileSync(other, "# for capd\n");
  await up({ kubeconfig: other });
  await down();
  expect(text(other)).toContain("# for capd");
});

test("a context that went to two files leaves both", async () => {
  const { up, down, other, text } = user();
  await up();
  await up({ kubeconfig: other });
  await down();
  expect([text(), existsSync(other)]).toEqual([THEIRS, false]);
});

test("--no-kubeconfig does not even read the file, and holds until a context is asked for", async () => {
  const { up, check, text, usual } = user("not a kubeconfig");
  await check({ kubeconfig: false });
  expect([await up({ kubeconfig: false }), await up(), text()]).toEqual([
    undefined,
    undefined,
    "not a kubeconfig",
  ]);
  writeFileSync(usual, THEIRS);
  expect(await up({ context: "dev" })).toEqual({ path: usual, context: "dev" });
});

test("choice hold even if the `up` that had them did not wait", async () => {
  const { up, session, ctx, other } = user();
  await placeContext(session, ownerOf("dev"), { kubeconfig: other }, undefined, ctx);
  expect(existsSync(other)).toBe(false);
  expect(await up()).toEqual({ path: other, context: "capd-dev" });
});

test.each(["no", "0123", "a: b #c", "$HOME 'é'", "long ".repeat(50)])(
  "the name %j stays text",
  async (context) => {
    const { up, down, text } = user();
    await up();
    await up({ context });
    const { contexts, "current-context": current } = parse(text(), { version: "1.1" });
    expect([current, contexts.map(({ name }) => name)]).toEqual([context, ["work", context]]);
    await down();
    expect(text()).toBe(THEIRS);
  },
);

test("a name that is taken, in any file of KUBECONFIG, is refused before and after the wait", async () => {
  const { up, check, session, usual, other, text } = user();
  const taken = `${usual} has a context work already, which is not one of capd's`;
  await expect(check({ context: "work" })).rejects.toThrow(taken);
  await expect(up({ context: "work" })).rejects.toThrow(taken);
  writeFileSync(other, "");
  session.env.KUBECONFIG = `${other}:${usual}`;
  await expect(check({ context: "work" })).rejects.toThrow(taken);
  await up({ context: "shared" }, "a");
  await expect(up({ context: "shared" }, "b")).rejects.toThrow("that of another cluster, a");
  expect(text()).toBe(THEIRS);
});

test("entries of the user's that have our usual name are neither replaced nor removed", async () => {
  const theirs = THEIRS.replaceAll(/(?<=: )work/g, "capd-dev");
  const { up, down, text } = user(theirs);
  expect((await up()).context).toMatch(/^capd-dev-\w{5}$/);
  await down();
  expect(text()).toBe(theirs);
});

test("bad choice are refused, and nothing is written", async () => {
  const { check, directory, usual } = user();
  await expect(check({ kubeconfig: directory })).rejects.toThrow("takes the path of a file");
  await expect(check({ kubeconfig: join(usual, "below") })).rejects.toMatchObject({
    message: expect.stringContaining("cannot write"),
    remedy: expect.stringContaining("--no-kubeconfig"),
  });
  await expect(check({ context: "a\nb" })).rejects.toThrow("not a valid name");
  await expect(check({ context: "one" }, ["a", "b"])).rejects.toThrow("the files hold 2 clusters");
  expect(readdirSync(directory)).toEqual(["config"]);
});

test("a new address reaches the file that `up` chose, and what the user has changed stays", async () => {
  const { up, session, ctx, other, text } = user();
  await up({ kubeconfig: other });
  const edited = text(other).replace("current-context: capd-dev", "current-context: mine");
  writeFileSync(other, edited);
  await refreshContexts(session, ownerOf("dev"), { ...ACCESS, server: "https://127.0.0.1:9" }, ctx);
  expect([text(other), text()]).toEqual([edited.replace("127.0.0.1:1", "127.0.0.1:9"), THEIRS]);
});

test("a file that cannot be changed is a warning, and the next `down` tries again", async () => {
  const { up, down, usual, text, warnings } = user();
  await up();
  const merged = text();
  writeFileSync(usual, "users: [");
  await down();
  expect([warnings, text()]).toEqual([[`cannot remove the context from ${usual}`], "users: ["]);
  writeFileSync(usual, merged);
  await down();
  expect(text()).toBe(THEIRS);
});

test.each([
  ['{"format":2}', "which a newer capd wrote"],
  ['{"format":1,"clusters":[{}]}', "is damaged"],
  ["null", "is damaged"],
])("the record %s stops `up` but not `down`, and is kept", async (record, message) => {
  const { check, down, home, text, warnings } = user();
  mkdirSync(home);
  writeFileSync(join(home, "contexts.json"), record);
  await expect(check({})).rejects.toThrow(message);
  await down();
  expect([warnings.length, text(join(home, "contexts.json"))]).toEqual([1, record]);
});

test.each([
  ["as it was written", firstFormat("capd-dev")],
  ["with a suffix", firstFormat(`capd-dev-${digest(ownerOf("dev"), 5)}`)],
  ["renamed", firstFormat("capd-dev", { context: "dev" })],
  ["pointed at a user of the user's", firstFormat("capd-dev", { user: "work" })],
])("a context of the first release, %s, is removed whole", async (_, content) => {
  const { session, ctx, text } = user(content);
  await forgetContexts(session.env, ownerOf("dev"), ctx);
  expect(text()).toBe(THEIRS);
});

test("`up` takes over a context of the first release, with the namespace that the user has set", async () => {
  const { up, names, text } = user(firstFormat("capd-dev"));
  await up();
  expect(names()).toEqual(["work,capd-dev", "work,capd-dev", "work,capd-dev"]);
  const { users, contexts } = parse(text());
  expect([users[1].user.token, contexts[1].context.namespace]).toEqual(["secret", "apps"]);
});
