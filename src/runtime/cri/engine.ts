import { sleep, uninterruptible, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { randomId } from "../../base/text.js";
import type { EngineLocation } from "../location.js";
import type { ExecResult, Labels } from "../types.js";
import { HELPER_IMAGE } from "../pods.js";
import { CriClient } from "./client.js";
import { Helper } from "./helper.js";
import { askHost, type Host } from "./host.js";
import { ensureImage } from "./images.js";
import { Layout } from "./layout.js";
import type { ProcessConfig, SandboxConfig } from "./messages.js";
import { isReady, listPods, runs, type Pod } from "./pods.js";
import {
  oneShotConfig,
  HELPER,
  helperConfig,
  hostSandboxConfig,
  sandboxConfig,
  VISITOR,
} from "./requests.js";

/** A visitor that is older was left by a process that was killed. */
const VISIT_MS = 600_000;

/** Sandboxes, processes and helpers: what the adapter's parts are built from. */
export class Engine {
  readonly client: CriClient;
  readonly location: EngineLocation;
  /** By the id of their sandbox. */
  readonly #helpers = new Map<string, { id: string; helper: Helper }>();
  #host: Host | undefined;

  constructor(location: EngineLocation) {
    this.client = new CriClient(location);
    this.location = location;
  }

  async host(ctx: Context, { fresh = false } = {}): Promise<Host> {
    if (fresh || !this.#host) this.#host = await askHost(this.client, ctx);
    return this.#host;
  }

  async find(name: string, ctx: Context): Promise<Pod | undefined> {
    return (await listPods(this.client, ctx)).find(({ record }) => record.name === name);
  }

  async require(name: string, ctx: Context): Promise<Pod> {
    const pod = await this.find(name, ctx);
    if (!pod) throw new CapdError("NotFound", `no such container: ${name}`);
    return pod;
  }

  async layoutOf({ record }: Pod, ctx: Context): Promise<Layout> {
    return new Layout((await this.host(ctx)).root, record);
  }

  /** Kills its processes first: CRI-O would give them 10 seconds, and a helper ignores the request to end. */
  async stopSandbox(podSandboxId: string, ctx: Context): Promise<void> {
    const { containers } = await this.client.call("ListContainers", {}, ctx);
    for (const { id } of containers.filter((each) => each.podSandboxId === podSandboxId && runs(each)))
      await this.kill(id, ctx);
    await this.client.call("StopPodSandbox", { podSandboxId }, ctx).catch(ignoring("NotFound"));
  }

  async removeSandbox(podSandboxId: string, ctx: Context): Promise<void> {
    await this.stopSandbox(podSandboxId, ctx);
    await this.client.call("RemovePodSandbox", { podSandboxId }, ctx).catch(ignoring("NotFound"));
    this.#helpers.delete(podSandboxId);
  }

  async kill(containerId: string, ctx: Context): Promise<void> {
    await this.client.call("StopContainer", { containerId, timeout: 0 }, ctx).catch(ignoring("NotFound"));
  }

  async removeProcess(containerId: string, ctx: Context): Promise<void> {
    await this.client
      .call("RemoveContainer", { containerId }, uninterruptible(ctx))
      .catch(ignoring("NotFound"));
  }

  /** Resolves to the new process's id. */
  async launch(pod: Pod, config: ProcessConfig, ctx: Context): Promise<string> {
    return this.#launch(pod.sandbox.id, await this.#configOf(pod, ctx), config, ctx);
  }

  /** A program that is not there gives the exit code 127, as in a shell. */
  async exec(containerId: string, cmd: readonly string[], ctx: Context): Promise<ExecResult> {
    try {
      return await this.client.call("ExecSync", { containerId, cmd }, ctx);
    } catch (error) {
      if (!isMissingProgram(error)) throw error;
      return { exitCode: 127, stdout: Buffer.alloc(0), stderr: Buffer.from(`${cmd[0]}: not found\n`) };
    }
  }

  /** Runs a command to its end in a fresh copy of the container's image. Its output is in the log named `name`. */
  async runOneShot(pod: Pod, name: string, command: readonly string[], ctx: Context): Promise<number> {
    const config = oneShotConfig(pod.record, await this.layoutOf(pod, ctx), name, command);
    const containerId = await this.launch(pod, config, ctx).catch((error: unknown) => {
      if (!isMissingProgram(error)) throw error;
    });
    if (!containerId) return 127;
    try {
      for (; ; await sleep(25, ctx)) {
        const { status } = await this.client.call("ContainerStatus", { containerId }, ctx);
        if (status.state !== "CONTAINER_RUNNING") return status.exitCode;
      }
    } finally {
      await this.removeProcess(containerId, ctx);
    }
  }

  /** With the pod's own helper, or a visitor's if its sandbox is dead. */
  async withHelper<T>(pod: Pod, work: (helper: Helper) => Promise<T>, ctx: Context): Promise<T> {
    return isReady(pod) ? work(await this.#helperOf(pod, ctx)) : this.visit(work, ctx);
  }

  /** With a helper on the host's network, in a sandbox that is removed afterwards. */
  async visit<T>(work: (helper: Helper) => Promise<T>, ctx: Context): Promise<T> {
    for (const { id, labels, createdAt } of (await this.client.call("ListPodSandbox", {}, ctx)).items)
      if (VISITOR in labels && ctx.clock.now() - createdAt / 1e6 > VISIT_MS)
        await this.removeSandbox(id, ctx);
    const { id, helper } = await this.runOnHost(`capd-visitor-${randomId()}`, { [VISITOR]: "" }, {}, ctx);
    try {
      return await work(helper);
    } finally {
      await this.removeSandbox(id, uninterruptible(ctx));
    }
  }

  /** A new sandbox on the host's network, with a helper that differs by `changes`. A failure leaves nothing. */
  async runOnHost(
    name: string,
    labels: Labels,
    changes: Partial<ProcessConfig>,
    ctx: Context,
  ): Promise<{ id: string; helper: Helper }> {
    const [host, whole] = [await this.host(ctx), uninterruptible(ctx)];
    const config = hostSandboxConfig(host, name, labels);
    const { podSandboxId: id } = await this.client.call("RunPodSandbox", { config }, whole);
    try {
      const process = { ...helperConfig(host, config, 0), ...changes };
      return { id, helper: this.#helperIn(await this.#launchHelper(id, config, process, ctx)) };
    } catch (error) {
      await this.removeSandbox(id, whole);
      throw error;
    }
  }

  async #helperOf(pod: Pod, ctx: Context): Promise<Helper> {
    const { sandbox, processes } = pod;
    const helpers = processes.filter(({ metadata }) => metadata.name === HELPER);
    let id = helpers.find(runs)?.id;
    if (!id) {
      const attempt = (helpers[0]?.metadata.attempt ?? -1) + 1;
      const config = await this.#configOf(pod, ctx);
      id = await this.#launchHelper(
        sandbox.id,
        config,
        helperConfig(await this.host(ctx), config, attempt),
        ctx,
      );
      const metadata = { name: HELPER, attempt };
      processes.unshift({
        id,
        podSandboxId: sandbox.id,
        metadata,
        createdAt: ctx.clock.now() * 1e6,
        state: "CONTAINER_RUNNING",
        annotations: {},
      });
    }
    const known = this.#helpers.get(sandbox.id);
    const helper = known?.id === id ? known.helper : this.#helperIn(id);
    this.#helpers.set(sandbox.id, { id, helper });
    return helper;
  }

  #helperIn(id: string): Helper {
    return new Helper((argv, ctx) => this.exec(id, argv, ctx));
  }

  async #launchHelper(
    sandbox: string,
    config: SandboxConfig,
    process: ProcessConfig,
    ctx: Context,
  ): Promise<string> {
    await ensureImage(this.client, { image: HELPER_IMAGE, userLogins: this.location.userLogins }, ctx);
    return this.#launch(sandbox, config, process, ctx);
  }

  async #configOf({ record, sandbox }: Pod, ctx: Context): Promise<SandboxConfig> {
    return sandboxConfig(await this.host(ctx), record, sandbox.labels, sandbox.metadata.attempt);
  }

  async #launch(
    podSandboxId: string,
    sandbox: SandboxConfig,
    config: ProcessConfig,
    ctx: Context,
  ): Promise<string> {
    const whole = uninterruptible(ctx);
    const { containerId } = await this.client.call(
      "CreateContainer",
      { podSandboxId, config, sandboxConfig: sandbox },
      whole,
    );
    try {
      await this.client.call("StartContainer", { containerId }, whole);
      return containerId;
    } catch (error) {
      await this.removeProcess(containerId, ctx);
      throw error;
    }
  }
}

function isMissingProgram(error: unknown): boolean {
  return (
    hasCode(error, "EngineError") && /executable file .*not found|exec: .*no such file/.test(error.message)
  );
}
