import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { lastLines, randomId, toBase64 } from "../../base/text.js";
import { cgroupLimits } from "../limits.js";
import { checkTargets, RECORD_FORMAT, seedCommand, type PodRecord } from "../pods.js";
import { clash, PortInUse } from "../port-in-use.js";
import type { ContainerSpec, PublishedPort } from "../types.js";
import type { Engine } from "./engine.js";
import type { Operation } from "./helper-program.js";
import { imageConfig } from "./images.js";
import { Layout } from "./layout.js";
import { LogReader } from "./logs.js";
import { isReady, listPods, type Pod } from "./pods.js";
import { sandboxConfig } from "./requests.js";

export function unsupported(what: string): CapdError {
  return new CapdError("Unsupported", `a CRI engine ${what}`, {
    remedy: "Use Docker or Podman for that.",
    retryable: false,
  });
}

/** Makes the sandbox, which has the address and the ports from then on. */
export async function createSandbox(engine: Engine, spec: ContainerSpec, ctx: Context): Promise<Pod> {
  const record = await recordFor(engine, spec, ctx);
  await refuseKubelet(engine, ctx);
  const pods = await listPods(engine.client, ctx);
  if (pods.some((pod) => pod.record.name === spec.name))
    throw new CapdError("NameInUse", `the name ${spec.name} is already in use`);
  await checkPorts(engine, spec.ports ?? [], pods, ctx);
  const config = sandboxConfig(await engine.host(ctx), record, spec.labels, 0);
  await engine.client.call("RunPodSandbox", { config }, uninterruptible(ctx));
  return engine.require(spec.name, ctx);
}

async function recordFor(engine: Engine, spec: ContainerSpec, ctx: Context): Promise<PodRecord> {
  const { env: _, labels: __, formerAddress: ___, ...rest } = spec;
  if (spec.addresses) throw unsupported("cannot give a container fixed addresses");
  if (spec.restart) throw unsupported("cannot restart a container by itself");
  if (spec.openFiles !== undefined) throw unsupported("cannot set a container's limit of open files");
  // They apply at the start, which is too late to refuse them.
  cgroupLimits(spec);
  checkTargets(spec.mounts ?? [], "a CRI engine");
  const { Entrypoint, Cmd } = await imageConfig(engine.client, spec.image, ctx);
  const record = { ...rest, format: RECORD_FORMAT, id: randomId() } as const;
  if (spec.access !== "system" || spec.command) return record;
  const command = [...(Entrypoint ?? []), ...(spec.args ? [] : (Cmd ?? []))];
  if (command.length === 0) throw unsupported(`does not say what the image ${spec.image} runs`);
  return { ...record, command };
}

async function refuseKubelet({ client, location }: Engine, ctx: Context): Promise<void> {
  const { items } = await client.call("ListPodSandbox", {}, ctx);
  if (
    !items.some(
      ({ state, annotations }) => state === "SANDBOX_READY" && "kubernetes.io/config.source" in annotations,
    )
  )
    return;
  throw new CapdError(
    "Unsupported",
    `a kubelet uses the engine at ${location.socket}, and removes every sandbox that it did not make`,
    {
      remedy: "Run another containerd or CRI-O for capd, and name its socket with --socket or CAPD_SOCKET.",
    },
  );
}

/** A CNI network forwards a port without binding it, so it would take the traffic of whoever has it. */
export async function checkPorts(
  engine: Engine,
  ports: readonly PublishedPort[],
  pods: readonly Pod[],
  ctx: Context,
): Promise<void> {
  if (ports.length === 0) return;
  const held = pods.filter(isReady).flatMap(({ record }) => record.ports ?? []);
  const probes = ports.map((port) => ({ do: "isFree" as const, ...port }));
  const free = await engine.visit((helper) => helper.run(probes, ctx), ctx);
  const taken = ports.find((port, index) => !free[index] || held.some((other) => clash(port, other)));
  if (taken) throw new PortInUse(`port ${taken.hostPort} is already allocated`, taken.hostPort);
}

/** Gives a new sandbox its directories. */
export async function furnish(
  engine: Engine,
  pod: Pod,
  env: ContainerSpec["env"],
  ctx: Context,
): Promise<void> {
  const { root } = await engine.host(ctx);
  const layout = new Layout(root, pod.record);
  const { volumes } = layout;
  const operations: Operation[] = [
    { do: "makeDirectory", path: root, mode: 0o700 },
    ...[layout.logs, layout.staged, ...volumes.map(({ source }) => source)].map((path): Operation => ({
      do: "makeDirectory",
      path,
      mode: 0o755,
    })),
    { do: "write", path: layout.environment, data: toBase64(JSON.stringify(env ?? {})), mode: 0o600 },
  ];
  await engine.withHelper(pod, (helper) => helper.run(operations, ctx), ctx);
  if (pod.record.access !== "system" || volumes.length === 0) return;

  const seed = seedCommand(volumes.map(({ mount }) => mount.target));
  if ((await engine.runOneShot(pod, "seed", seed, ctx)) === 0) return;
  const log = await engine.withHelper(pod, (helper) => helper.read(`${layout.logs}/seed.log`, ctx), ctx);
  const output = lastLines(new LogReader().take(log ?? Buffer.alloc(0)).toString(), 3);
  throw new CapdError(
    "EngineError",
    `cannot fill the volumes of ${pod.record.name} from its image: ${output || "it has no sh"}`,
  );
}
