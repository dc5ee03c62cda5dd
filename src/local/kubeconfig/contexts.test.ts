import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratch, testContext } from "../../../test/support/context.js";
import { forgetContexts, mergeContext } from "./contexts.js";

const THEIRS = `# my clusters
apiVersion: v1
kind: Config
clusters:
- name: work # do not touch
  cluster:
    server: https://work.example
users:
- name: work
  user:
    token: "0123"
contexts:
- name: work
  context:
    cluster: work
    user: work
current-context: work
future-field: kept
`;

function kubeconfig(content) {
  const path = join(scratch(), "config");
  if (content !== undefined) writeFileSync(path, content, { mode: 0o640 });
  const env = { KUBECONFIG: path };
  const ctx = testContext();
  return {
    path,
    env,
    merge: (cluster, plane = "p1") =>
      mergeContext(
        env,
        { plane, namespace: "default", cluster },
        { server: "https://127.0.0.1:1", token: plane },
        ctx,
      ),
    forget: (wanted) => forgetContexts(env, wanted, ctx),
    text: () => readFileSync(path, "utf8"),
    names: (section = "contexts") => parse(readFileSync(path, "utf8"))[section].map(({ name }) => name),
  };
}

test("merging and forgetting leave everything else as it was, comments and mode too", async () => {
  const { merge, forget, text, path, names } = kubeconfig(THEIRS);
  await merge("dev");
  await merge("dev");
  for (const section of ["clusters", "users", "contexts"])
    expect(names(section)).toEqual(["work", "capd-dev"]);
  expect(parse(text())["current-context"]).toBe("capd-dev");
  await forget({ plane: "p1", cluster: "dev" });
  expect(text()).toBe(THEIRS.replace("current-context: work", 'current-context: ""'));
  expect([statSync(path).mode & 0o777, readdirSync(dirname(path))]).toEqual([0o640, ["config"]]);
});

test("merges at the same moment lose nothing", async () => {
  const { merge, names } = kubeconfig(THEIRS);
  await Promise.all(["a", "b", "c", "d", "e"].map((name) => merge(name)));
  expect(names().toSorted()).toEqual(["capd-a", "capd-b", "capd-c", "capd-d", "capd-e", "work"]);
});

test("another plane's cluster of the same name is neither replaced nor removed", async () => {
  const { merge, forget, names } = kubeconfig();
  await merge("dev", "p1");
  const { context } = await merge("dev", "p2");
  expect(context).toMatch(/^capd-dev-\w{5}$/);
  await forget({ plane: "p1" });
  expect([names("users"), (await merge("dev", "p2")).context]).toEqual([[context], context]);
});

test.each([undefined, "", "# nothing yet\n", "clusters: null\nusers: []\n", "\uFEFFkind: Config\r\n"])(
  "%j takes a first context",
  async (content) => {
    const { merge, names, path } = kubeconfig(content);
    await merge("dev");
    expect([names(), statSync(path).mode & 0o007]).toEqual([["capd-dev"], 0]);
  },
);

test("a file in JSON stays JSON", async () => {
  const { merge, text } = kubeconfig(JSON.stringify(parse(THEIRS)));
  await merge("dev");
  const extension = { format: 1, plane: "p1", namespace: "default", cluster: "dev" };
  expect(JSON.parse(text()).users).toEqual([
    { name: "work", user: { token: "0123" } },
    { name: "capd-dev", user: { token: "p1", extensions: [{ name: "capd", extension }] } },
  ]);
});

test("a symbolic link stays one, and of several files the first that exists is used", async () => {
  const { merge, env, path, names } = kubeconfig(THEIRS);
  const [absent, link] = ["absent", "link"].map((name) => join(dirname(path), name));
  symlinkSync(path, link);
  env.KUBECONFIG = `${absent}:${link}`;
  await merge("dev");
  expect([lstatSync(link).isSymbolicLink(), existsSync(absent), names()]).toEqual([
    true,
    false,
    ["work", "capd-dev"],
  ]);
});

test.each(["users: [", "clusters: 7", "just words"])("%j is refused and left as it is", async (content) => {
  const { merge, text } = kubeconfig(content);
  await expect(merge("dev")).rejects.toThrow(/config(:1)?: not a valid kubeconfig/);
  expect(text()).toBe(content);
});

test("a lock that kubectl has left behind is named", async () => {
  const { merge, path } = kubeconfig(THEIRS);
  writeFileSync(`${path}.lock`, "");
  utimesSync(`${path}.lock`, 1, 1);
  await expect(merge("dev")).rejects.toThrow(`the lock ${path}.lock`);
});
