import { execFile, spawn, type ChildProcessByStdio } from "node:child_process";
import type { Socket } from "node:net";
import { Duplex } from "node:stream";
import { promisify } from "node:util";
import { systemCode } from "../../base/errors.js";
import { lastLines, shellQuote } from "../../base/text.js";
import { hostOf } from "../location.js";

// The user's own `ssh` is run, so that their configuration, keys, agent and known hosts all count.

function destination(url: URL): string[] {
  const user = decodeURIComponent(url.username);
  return [...(user ? ["-l", user] : []), ...(url.port ? ["-p", url.port] : []), "--", hostOf(url)];
}

/** The machine's own name or address, where the URL has an alias from ssh's configuration. */
export async function sshHost(url: URL): Promise<string> {
  // Whatever is wrong with ssh, the first connection reports it.
  const { stdout } = await promisify(execFile)("ssh", ["-G", ...destination(url)]).catch(() => ({
    stdout: "",
  }));
  return /^hostname (\S+)$/m.exec(stdout)?.[1] ?? hostOf(url);
}

/** A connection to the Docker of another machine. It has as much of a socket as an HTTP agent uses. */
export class SshConnection extends Duplex {
  readonly #child: ChildProcessByStdio<Socket, Socket, Socket>;

  constructor(url: URL) {
    // Half open, one whose ssh has ended would stay in the agent's pool and swallow the next request.
    super({ allowHalfOpen: false });
    const socket = url.pathname.length > 1 ? [`--host=unix://${decodeURIComponent(url.pathname)}`] : [];
    const command = ["docker", ...socket, "system", "dial-stdio"].map(shellQuote).join(" ");
    // Several run at once, so none may ask a question. Detached, since Ctrl-C lets the step under way finish.
    const options = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20"];
    const child = spawn("ssh", [...options, ...destination(url), command], { detached: true });
    this.#child = child as unknown as ChildProcessByStdio<Socket, Socket, Socket>;

    let complaint = "";
    child.stderr
      .setEncoding("utf8")
      .on("data", (text: string) => (complaint = (complaint + text).slice(-4096)));
    child.stdout.on("data", (data: Buffer) => this.push(data) || child.stdout.pause());
    // A write that fails has its reason in ssh's exit.
    child.stdin.on("error", () => undefined);
    child.on("error", (error) =>
      this.destroy(systemCode(error) === "ENOENT" ? new Error("there is no `ssh` on the PATH") : error),
    );
    child.on("close", (code) => {
      if (code === 0) this.push(null);
      else this.destroy(new Error(lastLines(complaint, 3) || "ssh ended"));
    });
  }

  override _read(): void {
    this.#child.stdout.resume();
  }

  override _write(data: Buffer, _: string, done: () => void): void {
    this.#child.stdin.write(data, () => done());
  }

  override _final(done: () => void): void {
    // Once ssh has ended, its input would never call back.
    this.#child.stdin.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#child.kill();
    for (const pipe of this.#pipes()) pipe.destroy();
    done(error);
  }

  /** An idle connection must not keep the process alive. ssh ends when its input does. */
  unref(): void {
    for (const handle of [this.#child, ...this.#pipes()]) handle.unref();
  }

  ref(): void {
    for (const handle of [this.#child, ...this.#pipes()]) handle.ref();
  }

  setKeepAlive(): void {}

  setTimeout(): void {}

  #pipes(): Socket[] {
    return [this.#child.stdin, this.#child.stdout, this.#child.stderr];
  }
}
