import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { CAPD, run, start } from "../../e2e/support/user.js";
import { packagePath } from "../../src/base/package.js";
import { shellQuote } from "../../src/base/text.js";
import { scratch, until } from "../support/context.js";
import { dockerStub } from "../support/docker-stub.js";
import { hasLabPrograms, LAB } from "../support/prerequisites.js";

// The command as it is built, which is a bundle: each package that it loads on first use is reached here.

function options(variables = {}) {
  const cwd = scratch();
  const env = {
    PATH: `${cwd}/bin:${process.env.PATH}`,
    HOME: cwd,
    TERM: "xterm",
    LANG: "C.UTF-8",
    CAPD_SOCKET: join(cwd, "absent.sock"),
    CAPD_COMPONENTS: join(LAB, "components"),
    ...variables,
  };
  return { cwd, env };
}

const inTerminal = (command: string[]) => ["script", "-qefc", command.map(shellQuote).join(" "), "/dev/null"];

test("every part of the bundle loads", async () => {
  const parts = readdirSync(packagePath("dist/bundle")).filter((name) => name !== "process.cjs");
  const script = "console.log(process.argv.slice(1).map((path) => require(path)).length)";
  const paths = parts.map((name) => packagePath(`dist/bundle/${name}`));
  expect((await run([process.execPath, "-e", script, ...paths], options())).stdout).toBe(`${parts.length}\n`);
});

test.each(["--help", "ls"])("`capd %s` loads none of the large packages", async (command) => {
  const given = options();
  const preload = join(given.cwd, "preload.cjs");
  writeFileSync(preload, 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));');
  const { stderr } = await run([CAPD[0], "--require", preload, CAPD[1], command], given);
  expect(stderr).toContain("dist/bundle/process.cjs");
  // It has to be there before the package for certificates is.
  expect(stderr.match(/.*node_modules\/(?!reflect-metadata).*/g)).toBeNull();
});

describe.skipIf(!hasLabPrograms())("up to the first container", () => {
  test("`up` reads the components, chooses an address, and packs certificates", async () => {
    const { socket, archives } = await dockerStub();
    expect(await start([...CAPD, "up"], options({ CAPD_SOCKET: socket })).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the stub starts nothing"),
    });
    expect(String(archives[0])).toMatch(/etc\/capd\/[^]*BEGIN CERTIFICATE/);
  });

  test.each([
    [{}, true],
    [{ NO_COLOR: "1" }, false],
  ])("in a terminal with %j, there is colour: %s", async (variables, coloured) => {
    const given = options({ CAPD_SOCKET: (await dockerStub()).socket, ...variables });
    const { stdout } = await start(inTerminal([...CAPD, "up"]), given).done;
    expect(stdout).toMatch(/✖.* Starting the management plane/);
    expect(stdout.split("\u001b[").some((sequence) => /^[\d;]+m/.test(sequence))).toBe(coloured);
  });
});

describe.each([
  ["bash", ["--norc", "-i"], 'eval "$(capd completion bash)"'],
  ["zsh", ["-f", "-i"], 'autoload compinit; compinit -u; eval "$(capd completion zsh)"'],
  ["fish", ["--no-config", "-i"], "capd completion fish | source"],
])("completion in %s", (shell, flags, setUp) => {
  test.skipIf(spawnSync(shell, ["--version"]).error)(
    "Tab completes commands, flags, values and paths",
    async () => {
      const given = options();
      mkdirSync(join(given.cwd, "bin"));
      symlinkSync(CAPD[1], join(given.cwd, "bin/capd"));
      mkdirSync(join(given.cwd, "my-report"));
      writeFileSync(join(given.cwd, "my cluster.yaml"), "");
      writeFileSync(join(given.cwd, "dev.conf"), "");
      const { child, result, done } = start(inTerminal([shell, ...flags]), { ...given, stdio: "pipe" });
      onTestFinished(() => void child.kill("SIGKILL"));
      child.stdin.write(`${setUp}\n`);

      for (const [typed, completed] of [
        ["dow", "down"],
        ["up --work", "up|--workers"],
        ["ls -o j", "ls|-o|json"],
        ["ls --output=j", "ls|--output=json"],
        ["up --socket tcp://a:1 --runtime=p", "up|--socket|tcp://a:1|--runtime=podman"],
        ["up -f my\\ c", "up|-f|my cluster.yaml"],
        ["up --kubeconfig=de", "up|--kubeconfig=dev.conf"],
        ["logs my", "logs|my-report"],
        ["up --context de", "up|--context|de"],
      ]) {
        result.stdout = "";
        // Ctrl-A goes to the start of the line, so that it is printed and not run.
        child.stdin.write(`capd ${typed}\t\u0001printf '%s|' \r`);
        const printed = await until(() => /capd\|(.*?)\/?\|(?![\w-])/.exec(result.stdout)[1]);
        expect(printed).toBe(completed);
      }
      // It writes its history as it ends, into the directory that is about to go.
      child.stdin.write("exit\r");
      await done;
    },
  );
});
