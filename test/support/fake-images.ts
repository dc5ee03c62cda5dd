import { sleep } from "../../src/base/context.js";
import { CONFIG_PATH, loadBalancerImage } from "../../src/loadbalancer/container.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { idle, type FakeImage, type Process } from "../../src/runtime/fake/programs.js";
import { FakeRuntime } from "../../src/runtime/fake/runtime.js";
import { FakeContainerd } from "./fake-containerd.js";

export const VERSION = DEFAULT_VERSION;
export const NODE_IMAGE = `kindest/node:${VERSION}`;

/** A fake engine with stand-ins for the node and HAProxy images, which note what is done in them. */
export class FakeEngine extends FakeRuntime {
  /** By container: the bootstrap steps that it has begun. */
  readonly steps = new Map<string, string[]>();
  /** By container: the configurations that HAProxy has loaded. */
  readonly loaded = new Map<string, string[]>();
  readonly podNetworks = new Map<string, string[]>();
  readonly imports = new Map<string, string[]>();
  readonly containerd = new FakeContainerd();
  readonly cutOff = new Set<string>();
  /** What a bootstrap step does. */
  onStep: (container: string, script: string) => Promise<{ code: number; output: string } | void> =
    async () => {};
  /** What a node prints as it boots. If that is not the usual line, it then exits. */
  bootLog: (container: string) => string | undefined = () => undefined;
  bootMs = 0;
  /** The scripts that were run in a node before it had booted. */
  readonly early: string[] = [];
  readonly #booting = new Set<string>();

  readonly node: FakeImage = {
    entrypoint: async (process) => {
      if (this.bootMs > 0) {
        this.#booting.add(process.spec.name);
        await sleep(this.bootMs, process.ctx).finally(() => this.#booting.delete(process.spec.name));
      }
      const failure = this.bootLog(process.spec.name);
      process.log(
        failure ??
          "[\u001b[0;32m  OK  \u001b[0m] Reached target \u001b[0;1;39mmulti-user.target\u001b[0m - Multi-User System.\r\n",
      );
      return failure ? 255 : idle(process);
    },
    programs: {
      sh: (process) => this.#script(process),
      bash: (process) => this.#script(process),
      ctr: (process) => this.containerd.ctr(process),
      crictl: (process) => this.containerd.inspect(process),
    },
  };

  constructor() {
    super();
    const load = ({ spec, files, log }: Process) => {
      note(this.loaded, spec.name, String(files.get(CONFIG_PATH)));
      log("[NOTICE] 358/101500 (1) : New worker #1 (8) forked\n");
      return 0;
    };
    const check = ({ argv, files, stderr }: Process) => {
      if (!String(files.get(argv[3])).includes("nonsense")) return 0;
      stderr("[ALERT] unknown keyword 'nonsense'\n");
      return 1;
    };
    this.images.set(NODE_IMAGE, this.node);
    this.images.set(loadBalancerImage(), {
      programs: {
        haproxy: (process) => (process.argv[1] === "-c" ? check(process) : load(process) || idle(process)),
        kill: load,
      },
    });
  }

  /** Our scripts are run as `sh -c SCRIPT NAME ARGUMENT…`. */
  async #script(process: Process) {
    const [, , , name, directory, argument] = process.argv;
    const { spec, files, ctx } = process;
    const read = (path: string) => files.get(`${directory}/${path}`)?.toString();
    if (this.#booting.has(spec.name)) this.early.push(name);
    switch (name) {
      case "capd-pod-network":
        note(this.podNetworks, spec.name, process.argv[4]);
        return 0;
      case "capd-cut":
        if (directory === "cut") this.cutOff.add(spec.name);
        else this.cutOff.delete(spec.name);
        return 0;
      case "capd-import-image":
        note(this.imports, spec.name, /"RepoTags":\["(.*?)"/.exec(process.stdin.toString())[1]);
        return this.containerd.import(process);
      case "capd-export-image":
        return this.containerd.export(process);
      case "capd-start-bootstrap":
        if (!read("record.json")) void this.#bootstrap(process, directory, Number(argument));
        return 0;
      case "capd-follow-bootstrap":
        while (read("record.json")?.includes("running") && read("record.json") === argument)
          await sleep(5, ctx);
        if (read("record.json")) process.stdout(`alive\n${read("record.json")}\n${read("output") ?? ""}`);
        return 0;
      default:
        return ["capd-wait-for-containerd", "capd-inspect"].includes(name) ? 0 : 127;
    }
  }

  async #bootstrap({ spec, files }: Process, directory: string, steps: number) {
    const record = (state: string, step: number, exitCode = 0) =>
      files.set(
        `${directory}/record.json`,
        Buffer.from(JSON.stringify({ format: 1, state, step, steps, exitCode })),
      );
    for (let step = 1; step <= steps; step++) {
      record("running", step);
      const script = String(files.get(`${directory}/steps/${step}`)).trim();
      note(this.steps, spec.name, script.startsWith("set -e\n") || script === "set -e" ? "files" : script);
      const failure = await this.onStep(spec.name, script);
      if (!failure) continue;
      files.set(`${directory}/output`, Buffer.from(failure.output));
      return record("failed", step, failure.code);
    }
    return record("succeeded", steps);
  }
}

function note(lists: Map<string, string[]>, key: string, entry: string) {
  lists.set(key, [...(lists.get(key) ?? []), entry]);
}
