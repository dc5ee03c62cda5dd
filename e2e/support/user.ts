import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { shellQuote } from "../../src/base/text.js";
import { Api } from "./api.js";
import { NO_MACHINES } from "./manifests.js";

export const CAPD = [process.execPath, packagePath("dist/cli/main.cjs")];

/** Starts a program. `result` holds what it has printed so far, and `done` resolves to that when it ends. */
export function start([program, ...args]: string[], options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const result = { code: undefined, stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (result.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (result.stderr += text));
  const done = once(child, "close").then(([code]) => Object.assign(result, { code }));
  return { child, result, done };
}

/** Runs a program that has to succeed. */
export async function run(command: string[], options = {}) {
  const result = await start(command, options).done;
  expect(result.code, `${command.join(" ")}\n${result.stdout}${result.stderr}`).toBe(0);
  return result;
}

/** Someone at a terminal, with a CAPD_HOME and a kubeconfig of their own. */
export class User {
  readonly directory = mkdtempSync(join(tmpdir(), "capd-e2e-"));
  readonly kubeconfig = join(this.directory, "kubeconfig");
  readonly env = { ...process.env, CAPD_HOME: join(this.directory, "home"), KUBECONFIG: this.kubeconfig };
  program = CAPD;

  start(...args: string[]) {
    return start([...this.program, ...args], { env: this.env, cwd: this.directory });
  }

  /** A command of capd that has to succeed. */
  capd(...args: string[]) {
    return run([...this.program, ...args], { env: this.env, cwd: this.directory });
  }

  /** Commands as a page of the manual has them, each of which has to succeed. */
  shell(commands: string) {
    const script = `capd() { ${this.program.map(shellQuote).join(" ")} "$@"; }\n${commands}`;
    return run(["bash", "-ex", this.write("commands.sh", script)], { env: this.env, cwd: this.directory });
  }

  async json(...args: string[]) {
    return JSON.parse((await this.capd(...args, "-o", "json")).stdout);
  }

  /** A client from what `capd kubeconfig` prints. */
  async api(...args: string[]) {
    return new Api((await this.capd("kubeconfig", ...args)).stdout);
  }

  /** Writes the management plane's kubeconfig, and resolves to its path. */
  async planeKubeconfig() {
    return this.write("plane.conf", (await this.capd("kubeconfig", "--management")).stdout);
  }

  /** Asks for the cluster `empty`, which has no machine, and does not wait for it. */
  upEmpty() {
    return this.capd(
      "up",
      "empty",
      "-f",
      this.write("empty.yaml", NO_MACHINES),
      "--cni",
      "none",
      "--wait",
      "0",
    );
  }

  write(name: string, text: string) {
    writeFileSync(join(this.directory, name), text);
    return join(this.directory, name);
  }

  async leave() {
    this.program = CAPD;
    await this.capd("down", "--all");
    rmSync(this.directory, { recursive: true, force: true });
  }
}
