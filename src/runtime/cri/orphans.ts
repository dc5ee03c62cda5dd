import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import type { Engine } from "./engine.js";
import { CONTAINER_PREFIX, containerDirectory } from "./layout.js";
import { listPods } from "./pods.js";
import { listRelays, removeRelay } from "./relay.js";

// What stays of a container whose sandbox someone else removed, as CRI-O does with all of them after a reboot.

const ID = /^\w+$/;

export async function listOrphans(engine: Engine, ctx: Context): Promise<string[]> {
  const { root } = await engine.host(ctx);
  const stored = await engine.visit(async (helper) => {
    const [names] = await helper.run([{ do: "entries", path: root }], ctx);
    const ids = names
      .filter((name) => name.startsWith(CONTAINER_PREFIX))
      .map((name) => name.slice(CONTAINER_PREFIX.length))
      .filter((id) => ID.test(id));
    const looks = ids.map((id) => ({ do: "entries" as const, path: containerDirectory(root, id) }));
    const contents = await helper.run(looks, ctx);
    // The engine may make `logs` before it lists the sandbox.
    return ids.filter((_, index) => contents[index]?.some((name) => name !== "logs"));
  }, ctx);
  const relayed = (await listRelays(engine, ctx)).keys();
  // Asked last, since a sandbox comes before its files and its relay.
  const live = await liveIds(engine, ctx);
  return [...new Set([...stored, ...relayed])].filter((id) => !live.includes(id));
}

export async function removeOrphan(engine: Engine, id: string, ctx: Context): Promise<void> {
  if (!ID.test(id) || (await liveIds(engine, ctx)).includes(id)) {
    throw new CapdError("InvalidInput", `${JSON.stringify(id)} is not the id of a container that is gone`, {
      remedy: "Give one that `listOrphans` has given.",
      retryable: false,
    });
  }
  await removeRelay(engine, id, ctx);
  const path = containerDirectory((await engine.host(ctx)).root, id);
  await engine.visit((helper) => helper.run([{ do: "remove", path }], ctx), ctx);
}

async function liveIds({ client }: Engine, ctx: Context): Promise<string[]> {
  return (await listPods(client, ctx)).map(({ record }) => record.id);
}
