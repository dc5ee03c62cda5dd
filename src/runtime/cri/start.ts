import { sleep, uninterruptible, type Context } from "../../base/context.js";
import { ignoring } from "../../base/errors.js";
import { fromBase64, toBase64 } from "../../base/text.js";
import { checkPorts } from "./create.js";
import type { Engine } from "./engine.js";
import type { Operation } from "./helper-program.js";
import { addressesOf, bootOf, isReady, listPods, MAIN, runs, type Pod } from "./pods.js";
import { ensureRelay, removeRelay } from "./relay.js";
import { mainConfig, sandboxConfig } from "./requests.js";

const RESOLVED = { stub: /^nameserver 127\.0\.0\.53$/m, servers: "/run/systemd/resolve/resolv.conf" };
/** A process that is neither started nor removed for so long was left by a caller that was killed. */
const STARTING_MS = 10_000;

/** A process cannot be started twice, so each boot is a new one, from the image and with the same directories. */
export async function start(engine: Engine, found: Pod, ctx: Context): Promise<void> {
  const pod = isReady(found) ? await settled(engine, found, ctx) : await renew(engine, found, ctx);
  await ensureRelay(engine, pod, ctx);
  if (runs(bootOf(pod))) return;
  const before = pod.processes.filter(({ metadata }) => metadata.name === MAIN);
  const attempt = (before[0]?.metadata.attempt ?? -1) + 1;
  const layout = await engine.layoutOf(pod, ctx);
  // The engine's own file is a copy of the host's, in which the container's name is missing.
  const { ipv4, ipv6 } = await addressesOf(engine.client, pod, ctx);
  const own = [ipv4, ipv6].flatMap((address) =>
    address ? [`${address}\t${pod.record.hostname ?? pod.record.id}\n`] : [],
  );
  const hosts = `127.0.0.1\tlocalhost\n::1\tlocalhost\n${own.join("")}`;
  const emptied = (path: string, mode: number): Operation[] => [
    { do: "remove", path },
    { do: "makeDirectory", path, mode },
  ];
  const operations = [
    { do: "read", path: layout.environment },
    // The helper has the engine's copy of the host's.
    { do: "read", path: "/etc/resolv.conf" },
    { do: "write", path: `${layout.staged}/etc/hosts`, data: toBase64(hosts), mode: 0o644 },
    { do: "list", path: layout.staged },
    // Someone else who is starting it may be further on.
    {
      do: "once",
      path: `${layout.logs}/${pod.sandbox.id}-${attempt}`,
      operations: [
        { do: "write", path: layout.resolver, data: "", mode: 0o644 },
        ...emptied(layout.logs, 0o755),
        ...layout.directories.flatMap(({ mount, source }) =>
          mount.type === "tmpfs" ? emptied(source, 0o1777) : [],
        ),
      ],
    },
  ] as const;
  const [env, resolver, , staged] = await engine.withHelper(
    pod,
    (helper) => helper.run(operations, ctx),
    ctx,
  );

  const config = mainConfig(pod.record, layout, {
    attempt,
    env: JSON.parse(fromBase64(env ?? "") || "{}") as Record<string, string>,
    staged,
    // systemd-resolved's stub is on the host's loopback, which a container cannot reach.
    resolver: RESOLVED.stub.test(fromBase64(resolver ?? "")) ? RESOLVED.servers : undefined,
  });
  // The name is in use if someone else is starting it.
  if (!(await engine.launch(pod, config, ctx).catch(ignoring("NameInUse")))) return;
  for (const { id } of before) await engine.removeProcess(id, ctx);
}

/** Waits out a start that someone else has begun, beside which ours would be a second boot. */
async function settled(engine: Engine, found: Pod, ctx: Context): Promise<Pod> {
  const isStarting = ({ processes }: Pod): boolean =>
    processes.find(({ metadata }) => metadata.name === MAIN)?.state === "CONTAINER_CREATED";
  let pod = found;
  for (const end = ctx.clock.now() + STARTING_MS; isStarting(pod) && ctx.clock.now() < end;) {
    await sleep(100, ctx);
    pod = await engine.require(pod.record.name, ctx);
  }
  return pod;
}

/** A sandbox does not outlive a restart of its host. The new one has another address. */
async function renew(engine: Engine, { record, sandbox, former }: Pod, ctx: Context): Promise<Pod> {
  // This gives back its address and its ports.
  await engine.stopSandbox(sandbox.id, ctx);
  await removeRelay(engine, record.id, ctx);
  await checkPorts(engine, record.ports ?? [], await listPods(engine.client, ctx), ctx);
  const config = sandboxConfig(await engine.host(ctx), record, sandbox.labels, sandbox.metadata.attempt + 1);
  await engine.client.call("RunPodSandbox", { config }, uninterruptible(ctx));
  for (const { id } of [sandbox, ...former]) await engine.removeSandbox(id, ctx);
  return engine.require(record.name, ctx);
}
