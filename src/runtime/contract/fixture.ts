import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { uninterruptible, type Context } from "../../base/context.js";
import { randomId } from "../../base/text.js";
import type { Capabilities, Container, ContainerRuntime, ContainerSpec, Network } from "../types.js";
import { refused, until } from "./assertions.js";
import type { Closable, Defer } from "./case.js";
import { ensureNetwork } from "./placement.js";

export interface RuntimeHarness extends Closable {
  runtime: ContainerRuntime;
  /** An image that is on the engine and holds sh, cat, cp, echo, false, mkdir, printenv and sleep. */
  image: string;
  /** Has another program of the engine's host take this port until the case ends. By default one of ours listens. */
  occupy?: (port: number) => unknown;
}

/** As process 1 it ignores a request to stop. */
export const DEAF = ["sleep", "600"];

/** Outside the range that capd chooses from. */
export function sparePort({ capabilities }: ContainerRuntime): number {
  const [first, count] = capabilities.nodePorts ? [30_000, 86] : [19_000, 1000];
  return first + Math.floor(Math.random() * count);
}

/** What a case works with. Whatever has the label `contract: id` is removed after it. */
export interface Fixture extends Required<Omit<RuntimeHarness, "close">> {
  ctx: Context;
  /** Also the name of `network`, and of a volume that the case may make. It may make the network `a-ID` too. */
  id: string;
  network: Network;
  /** Its name is `ID-NAME`. */
  create: (name: string, spec?: Partial<ContainerSpec>) => Promise<Container>;
  /** Creates and starts one, and gives its full name. */
  run: (name: string, spec?: Partial<ContainerSpec>) => Promise<string>;
  /** It has to exist. */
  get: (name: string) => Promise<Container>;
  reaches: (name: string, state: Container["state"]) => Promise<void>;
  /** Subscribes to changes, and gives a way to read how the container was after the latest that named it. */
  watch: (name: string) => Promise<() => Partial<Pick<Container, "networks">> & { state: string }>;
  /** Whether the engine lacks this capability. If so, it has to refuse the call, and to make nothing. */
  lacks: (capability: keyof Capabilities, call: () => Promise<unknown>) => Promise<boolean>;
}

async function clear(runtime: ContainerRuntime, id: string, ctx: Context): Promise<void> {
  for (const { name } of await runtime.list({ contract: id }, ctx)) await runtime.remove(name, ctx);
  await runtime.removeVolume(id, ctx);
  if (runtime.capabilities.createNetwork)
    for (const name of [id, `a-${id}`, `${id}-other`]) await runtime.removeNetwork(name, ctx);
}

export async function setUp(harness: RuntimeHarness, ctx: Context, defer: Defer): Promise<Fixture> {
  const listenOn = async (port: number): Promise<void> => {
    const server = createServer().listen(port, "127.0.0.1");
    defer(() => server.close());
    await once(server, "listening");
  };
  const { runtime, image, occupy = listenOn } = harness;
  const id = `contract-${randomId().slice(0, 8)}`;
  defer(() => clear(runtime, id, uninterruptible(ctx)));
  const network = await ensureNetwork(runtime, id, ctx);

  const create: Fixture["create"] = (name, spec = {}) =>
    runtime.create(
      {
        name: `${id}-${name}`,
        image,
        network: id,
        command: ["sh", "-c", "trap exit TERM; sleep 600 & wait"],
        ...spec,
        labels: { contract: id, ...spec.labels },
      },
      ctx,
    );
  const run: Fixture["run"] = async (name, spec) => {
    const container = await create(name, spec);
    await runtime.start(container.name, ctx);
    return container.name;
  };
  const get: Fixture["get"] = async (name) =>
    (await runtime.find(name, ctx)) ?? assert.fail(`the container ${name} is not found`);
  const reaches: Fixture["reaches"] = (name, state) =>
    until(async () => assert.equal((await get(name)).state, state), ctx);
  const watch: Fixture["watch"] = async (name) => {
    const changes = await runtime.changes(ctx);
    let seen = { state: "unseen" };
    void (async () => {
      for await (const changed of changes)
        if (changed === name) seen = (await runtime.find(name, ctx)) ?? { state: "gone" };
    })().catch(() => undefined);
    return () => seen;
  };
  const lacks: Fixture["lacks"] = async (capability, call) => {
    if (runtime.capabilities[capability]) return false;
    const before = await runtime.list({ contract: id }, ctx);
    assert.equal(typeof (await refused(call(), "Unsupported")).remedy, "string", "the refusal has no remedy");
    assert.equal((await runtime.list({ contract: id }, ctx)).length, before.length);
    return true;
  };
  return { runtime, image, occupy, ctx, id, network, create, run, get, reaches, watch, lacks };
}
