import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/context.js";
import { COMPONENTS, ProviderRelease, releaseWith } from "../../../test/support/provider-release.js";
import { runCli } from "../program.js";

async function check(args, stdin?, signal = new AbortController().signal) {
  const output = { stdout: "", stderr: "" };
  const stream = (name) => ({ write: (text) => void (output[name] += text) });
  const io = { env: {}, stdin: () => stdin, stdout: stream("stdout"), stderr: stream("stderr"), signal };
  return { code: await runCli(["check", ...args], io), ...output };
}

const unscoped = () => releaseWith((r) => (r.objects.machine.spec.scope = "Cluster"));

test("a directory, a file and a pipe each say how much was checked", async () => {
  const release = new ProviderRelease();
  const directory = release.write();
  const passed = (stdout) => ({ code: 0, stdout, stderr: "" });
  expect(await check([directory])).toEqual(passed("Checked 6 kinds in 4 files: 0 errors, 0 warnings.\n"));
  expect(await check([join(directory, COMPONENTS)])).toEqual(
    passed(expect.stringMatching(/in 2 files.*\n.*check its cluster templates too/)),
  );
  expect(await check(["-"], Readable.from([Buffer.from(release.texts()[0].text)]))).toEqual(
    passed(expect.stringMatching(/in 1 file:.*\n.*check its metadata.yaml and cluster templates too/)),
  );
});

test("an error is shown with its place, rule and fix, and fails", async () => {
  const { code, stdout, stderr } = await check([unscoped().write()]);
  expect(stdout.replace(/^.*components.yaml:\d+/, "PLACE").split("\n")).toEqual([
    "PLACE: error [crd-scope] CustomResourceDefinition/foomachines.infrastructure.foo.test",
    "  FooMachine is not namespaced",
    "  Fix: Set spec.scope to Namespaced.",
    "",
    "Checked 6 kinds in 4 files: 1 error, 0 warnings.",
    "",
  ]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("breaks Cluster API's contract")]);
});

test("a warning does not fail", async () => {
  const directory = releaseWith((r) => delete r.objects.poolTemplate).write();
  expect(await check([directory])).toMatchObject({ code: 0, stdout: expect.stringContaining("1 warning.") });
});

test("JSON is printed for a release that fails too", async () => {
  const directory = unscoped().write();
  const file = join(directory, COMPONENTS);
  const { code, stdout } = await check([file, "-o", "json"]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toEqual({
    files: [file, join(directory, "metadata.yaml")],
    kinds: expect.arrayContaining([
      { group: "infrastructure.foo.test", kind: "FooMachine", role: "machine", contracts: ["v1beta2"] },
    ]),
    errors: 1,
    warnings: 0,
    findings: [
      {
        rule: "crd-scope",
        severity: "error",
        file,
        line: expect.any(Number),
        object: "CustomResourceDefinition/foomachines.infrastructure.foo.test",
        message: "FooMachine is not namespaced",
        fix: "Set spec.scope to Namespaced.",
      },
    ],
  });
});

test("the release's version is its directory's name", async () => {
  const directory = releaseWith((r) => (r.version = "v2.0.0")).write();
  for (const path of [directory, `${directory}/`, join(directory, COMPONENTS)])
    expect((await check([path])).stdout).toContain("lacks the release's own series, 2.0");
});

test("a name cannot write to the terminal, or begin a line", async () => {
  const directory = releaseWith((r) => (r.objects.machine.metadata.name = "a\u001b[2J\nb")).write();
  expect((await check([directory])).stdout).toContain("/a\uFFFD[2J\uFFFDb\n");
});

test.each([
  [{}, "absent.yaml", /there is no file .*absent.yaml\nCheck the path/],
  [{ "a.yaml": "" }, "a.yaml", /holds no Kubernetes object\nGive a provider's/],
  [{ "a.yaml": "<html>Not Found</html>" }, "a.yaml", /holds no Kubernetes object/],
  [{ "a.yaml": "" }, ".", /holds no infrastructure-components.yaml\nName the components file/],
  [{ "a-components.yaml": "", "b-components.yaml": "" }, ".", /more than one components file/],
])("%j given as %s is refused, with no report", async (files, path, message) => {
  const directory = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);
  expect(await check([join(directory, path)])).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});

test.each([[[]], [["a", "b"]], [["a", "-o", "xml"]]])("%j is a wrong call", async (args) => {
  expect(await check(args)).toMatchObject({ code: 2, stdout: "" });
});

test("Ctrl-C ends the wait for standard input", async () => {
  expect(await check(["-"], new PassThrough(), AbortSignal.timeout(50))).toMatchObject({
    code: 130,
    stdout: "",
  });
});
