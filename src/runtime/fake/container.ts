import {
  abortable,
  scope,
  uninterruptible,
  untilAborted,
  type Context,
  type Scope,
} from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { copyOf } from "../../base/objects.js";
import { randomId } from "../../base/text.js";
import { cgroupLimits } from "../limits.js";
import type { Addresses, Container, ContainerSpec, ExecResult, PublishedPort } from "../types.js";
import { Feed } from "./feed.js";
import { BUILT_IN, idle, type FakeImage, type Program } from "./programs.js";

const KILLED = 137;

/** One container of the fake engine: its files, its log and its processes. */
export class FakeContainer {
  readonly spec: ContainerSpec;
  readonly files = new Map<string, Buffer>();
  /** Its further networks, with the addresses that it has there while it runs. */
  readonly joined = new Map<string, Addresses>();
  /** Of the latest boot. */
  log = new Feed<Buffer>();
  readonly #id = randomId();
  readonly #image: FakeImage;
  readonly #changed: () => void;
  #boot: { life: Scope; addresses: Addresses; ports: PublishedPort[] } | undefined;
  /** Lasts while it is paused. */
  #pause: Scope | undefined;
  #boots = 0;
  #exitCode: number | undefined;

  constructor(spec: ContainerSpec, image: FakeImage, changed: () => void) {
    this.spec = spec;
    this.#image = image;
    this.#changed = changed;
    this.log.close();
    const { openFiles } = spec;
    if (openFiles)
      this.files.set("/proc/1/limits", Buffer.from(`Max open files ${openFiles} ${openFiles} files\n`));
    const { cpu, memory } = cgroupLimits(spec);
    const cgroup = {
      "cpu.max": cpu && `${cpu.quota} ${cpu.period}`,
      "memory.max": memory?.limit,
      "memory.swap.max": memory && memory.swap - memory.limit,
    };
    for (const [file, value] of Object.entries(cgroup))
      if (value !== undefined) this.files.set(`/sys/fs/cgroup/${file}`, Buffer.from(`${value}\n`));
  }

  get namedVolumes(): { name: string; target: string }[] {
    return (this.spec.mounts ?? []).flatMap((mount) =>
      mount.type === "volume" && mount.name ? [{ name: mount.name, target: mount.target }] : [],
    );
  }

  /** With their paths from there on. */
  filesUnder(directory: string): [path: string, content: Buffer][] {
    return [...this.files]
      .filter(([path]) => path.startsWith(`${directory}/`))
      .map(([path, content]) => [path.slice(directory.length), content]);
  }

  /** Also while it is paused. */
  get running(): boolean {
    return this.#boot !== undefined;
  }

  get paused(): boolean {
    return this.#pause?.signal.aborted === false;
  }

  describe(): Container {
    const { name, image, labels, ports = [] } = this.spec;
    return copyOf({
      id: this.#id,
      name,
      image,
      labels,
      state: this.paused ? "paused" : this.running ? "running" : this.#boots > 0 ? "exited" : "created",
      ...(this.#boots > 0 && { startedAt: `boot-${this.#boots}` }),
      ...(this.#exitCode !== undefined && { exitCode: this.#exitCode }),
      networks: [this.spec.network, ...[...this.joined.keys()].toSorted((a, b) => a.localeCompare(b))],
      addresses: this.#boot?.addresses ?? this.spec.addresses ?? {},
      ports: this.#boot?.ports ?? ports.filter(({ hostPort }) => hostPort > 0),
    });
  }

  /** Undefined if it is not on that network. */
  addressesOn(network: string): Addresses | undefined {
    return network === this.spec.network ? this.describe().addresses : this.joined.get(network);
  }

  start(addresses: Addresses, ports: PublishedPort[], ctx: Context): void {
    const life = scope(uninterruptible(ctx));
    this.#boot = { life, addresses, ports };
    this.#boots++;
    this.#exitCode = undefined;
    this.log = new Feed();
    this.#changed();
    const { command, args = [] } = this.spec;
    const main = (command && this.#program(command[0])) ?? this.#image.entrypoint ?? idle;
    const print = (data: string | Buffer): void => this.log.push(Buffer.from(data));
    void this.#run(main, [...(command ?? []), ...args], Buffer.alloc(0), print, print, life).then(
      (exitCode) => {
        if (this.#boot?.life === life) this.stop(exitCode);
      },
    );
  }

  stop(exitCode = KILLED): void {
    if (!this.#boot) return;
    this.#boot.life.abort();
    this.#boot = undefined;
    for (const network of this.joined.keys()) this.joined.set(network, {});
    this.#exitCode = exitCode;
    this.log.close();
    this.#changed();
  }

  /** Its programs cannot be frozen, but none is seen to end meanwhile. */
  pause(): void {
    if (this.paused) return;
    this.#pause = scope(this.#life());
    this.#changed();
  }

  unpause(): void {
    if (!this.paused) return;
    this.#pause?.abort();
    this.#changed();
  }

  async exec(argv: readonly string[], stdin: Buffer, ctx: Context): Promise<ExecResult> {
    const life = this.#life();
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    const into = (chunks: Buffer[]) => (data: string | Buffer) => void chunks.push(Buffer.from(data));
    const program = this.#program(argv[0]) ?? (() => 127);
    const exitCode = await abortable(this.#run(program, argv, stdin, into(stdout), into(stderr), life), ctx);
    return { exitCode, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr) };
  }

  #life(): Scope {
    if (this.#boot && !this.paused) return this.#boot.life;
    throw new CapdError(
      "NotRunning",
      `container ${this.spec.name} is ${this.paused ? "paused" : "not running"}`,
    );
  }

  #program(name = ""): Program | undefined {
    return new Map(Object.entries({ ...BUILT_IN, ...this.#image.programs })).get(name);
  }

  async #run(
    program: Program,
    argv: readonly string[],
    stdin: Buffer,
    stdout: (data: string | Buffer) => void,
    stderr: (data: string | Buffer) => void,
    ctx: Context,
  ): Promise<number> {
    const { spec, files } = this;
    const log = (data: string): void => this.log.push(Buffer.from(data));
    try {
      const exitCode = await abortable(
        Promise.resolve(program({ argv, stdin, spec, files, ctx, stdout, stderr, log })),
        ctx,
      );
      if (this.#pause) await untilAborted(this.#pause);
      return ctx.signal.aborted ? KILLED : exitCode;
    } catch (error) {
      if (ctx.signal.aborted) return KILLED;
      throw error;
    }
  }
}
