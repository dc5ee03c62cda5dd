import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch, testContext, until } from "../support/context.js";
import { bootstrapNode } from "../../src/node/bootstrap.js";

/** The real scripts in a real shell, with this machine as the node. Only systemd is a stand-in. */
function node() {
  const root = scratch();
  const directory = join(root, "bootstrap");
  const systemdRun = `#!/bin/bash\nwhile [ "$1" != /bin/bash ]; do shift; done\nenv -i PATH=/usr/bin:/bin setsid "$@" >/dev/null 2>&1 &\necho $! >${root}/pid\n`;
  writeFileSync(join(root, "systemd-run"), systemdRun, { mode: 0o755 });
  const program = (name, text) => writeFileSync(join(root, name), `#!/bin/bash\n${text}\n`, { mode: 0o755 });
  program("systemctl", "exit 1");
  const env = { PATH: `${root}:${process.env.PATH}`, ROOT: root, KUBECONFIG: "a 'b' $c" };
  const commandLines = [];
  const runtime = {
    async putFiles(_, files) {
      // That one writes to a node's own /kind.
      for (const { path, content, mode } of files.filter((file) => !file.path.endsWith("/afterwards"))) {
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, content, { mode });
      }
    },
    exec: (_, { argv }, { signal }) =>
      new Promise((resolve, reject) => {
        commandLines.push(argv.join(" "));
        execFile(argv[0], argv.slice(1), { env, encoding: "buffer", signal }, (error, stdout, stderr) =>
          signal.aborted ? reject(signal.reason) : resolve({ exitCode: error?.code ?? 0, stdout, stderr }),
        );
      }),
  };
  const run = (plan, { timeoutMs = 60_000, ctx = testContext(), onProgress = () => {}, proxy = {} } = {}) => {
    const whole = async () => ({ earlyCommands: [], files: [], commands: [], skipped: [], ...plan });
    return bootstrapNode(
      runtime,
      { container: "n", directory, timeoutMs, plan: whole, onStart() {}, onProgress, env: proxy },
      ctx,
    );
  };
  return {
    root,
    directory,
    program,
    run,
    commandLines,
    read: (name) => readFileSync(join(root, name), "utf8"),
  };
}

describe.runIf(process.platform === "linux")("a bootstrap", () => {
  test("writes files between early and late commands, each run in a shell of its own with an exec's environment", async () => {
    const { root, directory, run, read, commandLines } = node();
    const path = join(root, "new dir/it's $(a) -file");
    const file = (content, append) => ({ path, content: Buffer.from(content), mode: 0o640, append });
    const plan = {
      earlyCommands: ['ls "$ROOT" | grep -c new >>"$ROOT/log" || true'],
      files: [file("hunter2\0", false), file("two", true)],
      commands: [
        "cd /tmp; LEAK=1",
        'echo "$PWD ${LEAK:-clean} $KUBECONFIG" >>"$ROOT/log" # hunter2',
        "sleep 3 &",
      ],
    };
    expect(await run(plan)).toEqual({ state: "succeeded" });
    expect(read("log")).toBe("0\n/ clean a 'b' $c\n");
    expect([readFileSync(path, "utf8"), statSync(path).mode & 0o777]).toEqual(["hunter2\0two", 0o640]);
    expect(commandLines.join()).not.toContain("hunter2");
    expect(existsSync(join(directory, "files"))).toBe(false);
    expect(JSON.parse(read("bootstrap/record.json"))).toEqual({
      format: 1,
      startedAt: expect.any(String),
      state: "succeeded",
      step: 5,
      steps: 5,
      exitCode: 0,
    });
  });

  test("stops at the first failure, and is never run again", async () => {
    const { run, read } = node();
    const plan = {
      commands: ['echo once >>"$ROOT/log"\necho out; echo err >&2; exit 3', 'echo never >>"$ROOT/log"'],
    };
    const failure = {
      state: "failed",
      message: expect.stringMatching(
        /^Bootstrap step 2 of 3 \(echo once .*\) exited with code 3\. Its output ends:\nout\nerr\n/,
      ),
    };
    expect(await run(plan)).toEqual(failure);
    expect(await run(plan)).toEqual(failure);
    expect(read("log")).toBe("once\n");
  });

  test("that fails does not show the proxy's password", async () => {
    const proxy = { HTTPS_PROXY: "bob@corp.test:hun%40ter@proxy:3128" };
    const { message } = await node().run({ commands: ["echo refused hun@ter; false"] }, { proxy });
    expect(message).toContain("Its output ends:\nrefused [redacted]\n");
  });

  test("goes on without the one who started it, and is picked up by the next", async () => {
    const { root, run, read } = node();
    const plan = {
      commands: [
        'echo one >>"$ROOT/log"',
        'until [ -e "$ROOT/go" ]; do sleep 0.05; done',
        'echo three >>"$ROOT/log"',
      ],
    };
    const ctx = testContext();
    const first = run(plan, { ctx });
    await until(() => expect(read("log")).toBe("one\n"));
    ctx.abort(new Error("killed"));
    await expect(first).rejects.toThrow("killed");
    const second = run(plan);
    writeFileSync(join(root, "go"), "");
    expect([await second, read("log")]).toEqual([{ state: "succeeded" }, "one\nthree\n"]);
  });

  test("ends when its time is up, and says which step was running", async () => {
    expect(await node().run({ commands: ["echo waiting; sleep 600"] }, { timeoutMs: 2000 })).toEqual({
      state: "timedOut",
      message: expect.stringMatching(
        /step 2 of 2 .* bootstrapTimeout of 2s ran out\. Its output ends:\nwaiting/,
      ),
    });
  });

  test("shows a kubelet that will not start while kubeadm waits, with no secret, and again when that gives up", async () => {
    const { root, program, run } = node();
    program("systemctl", '[ -e "$ROOT/began" ] && echo 7 || echo 0');
    program("stat", "echo 1");
    program(
      "journalctl",
      `for _ in 1 2 3 4 5; do
        echo "$(date +%s).1 n kubelet[9]: E0101 10:00:00.1 9 run.go:72] \\"command failed\\" err=bad label swordfish"
        echo "$(date +%s).2 n systemd[1]: kubelet.service: Failed with result 'exit-code'."
      done`,
    );
    const plan = {
      files: [{ path: join(root, "word"), content: Buffer.from("swordfish\n"), mode: 0o600 }],
      commands: ['sleep 2; touch "$ROOT/began"; until [ -e "$ROOT/go" ]; do sleep 0.05; done; exit 1'],
    };
    const failures = [];
    const result = run(plan, { onProgress: (_, { keepsFailing }) => failures.push(keepsFailing?.message) });
    const expected = 'the kubelet in n fails at every start:\n"command failed" err=bad label [redacted]';
    await until(() => expect(failures.at(-1)).toBe(expected), 20_000);
    writeFileSync(join(root, "go"), "");
    expect(await result).toEqual({ state: "failed", message: expect.stringContaining(expected) });
  });

  test("whose runner dies has failed, and not succeeded", async () => {
    const { run, read } = node();
    const result = run({ commands: ['touch "$ROOT/began"; sleep 5'] });
    await until(() => read("began"));
    process.kill(Number(read("pid")), "SIGKILL");
    expect(await result).toEqual({ state: "failed", message: expect.stringContaining("was cut off") });
  });

  test("recorded in a later format is left alone", async () => {
    const { run, directory } = node();
    mkdirSync(directory);
    writeFileSync(join(directory, "record.json"), '{"format":2}\n');
    await expect(run({})).rejects.toMatchObject({
      code: "Unsupported",
      remedy: expect.stringContaining("upgrade"),
    });
  });
});
