import { stripVTControlCharacters } from "node:util";
import { allSettled } from "../base/async.js";
import { scope, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError, ignoring } from "../base/errors.js";
import { lines } from "../base/streams.js";
import { lastLines } from "../base/text.js";
import { runTask } from "../runtime/run.js";
import type { Container, ContainerRuntime } from "../runtime/types.js";

const BOOTED = /Reached target .*Multi-User System/;
const BOOT_TIMEOUT_MS = 120_000;

/** What a log says when the host is at fault, and what to do about it. systemd may hang after saying it. */
const HOST_FAULTS: [RegExp, string][] = [
  [
    /(inotify|allocate manager object).*(too many open files|no space left)|inotify (watch|instance) limit/i,
    "The host has run out of inotify instances or watches. Raise them: `sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288`.",
  ],
  [
    /controller needs to be delegated/,
    "A rootless engine needs cgroup v2 with the cpu, memory and pids controllers delegated: see https://rootlesscontaine.rs/getting-started/common/cgroup2/.",
  ],
  [
    /no space left on device/i,
    "The engine's disk is full. Free some of it, for example with `docker system prune`.",
  ],
  [/exec format error/i, "The image is for another processor architecture than the engine's."],
];

const WAIT_FOR_CONTAINERD = `for _ in $(seq 600); do crictl version >/dev/null 2>&1 && exit; sleep 0.1; done
exec crictl version`;

/** Resolves when systemd and containerd are up in the node's present boot. */
export async function waitForBoot(runtime: ContainerRuntime, name: string, ctx: Context): Promise<void> {
  await waitForSystemd(runtime, name, ctx);
  const argv = ["sh", "-c", WAIT_FOR_CONTAINERD, "capd-wait-for-containerd"];
  await runTask(runtime, name, { purpose: "reach containerd", argv, timeoutMs: BOOT_TIMEOUT_MS }, ctx);
}

/**
 * For nodes that someone else may just have started, such as a restarted engine. An older one is passed over, since its
 * log may have been rotated. A failed boot is left to the caller's next look.
 */
export async function waitForRecentBoots(
  runtime: ContainerRuntime,
  nodes: readonly Container[],
  ctx: Context,
): Promise<void> {
  const recent = nodes.filter(
    ({ state, startedAt = "" }) =>
      state === "running" && Math.abs(ctx.clock.now() - Date.parse(startedAt)) < BOOT_TIMEOUT_MS,
  );
  await allSettled(
    recent.map(({ name }) => waitForSystemd(runtime, name, ctx).catch(ignoring("BootFailed", "NotFound"))),
  );
}

/**
 * Nothing may be run in a node before this resolves: on cgroup v2 an early process lands in the root cgroup, and the
 * kubelet cannot start while it is there.
 */
export async function waitForSystemd(runtime: ContainerRuntime, name: string, ctx: Context): Promise<void> {
  const seen: string[] = [];
  const failure = (what: string): CapdError => {
    const log = seen.join("\n");
    const remedy = HOST_FAULTS.find(([pattern]) => pattern.test(log))?.[1];
    return new CapdError("BootFailed", `the node ${what}. Its log ends:\n${lastLines(log, 8)}`, {
      remedy:
        remedy ??
        "Check that its image is a kind node image, and that the engine allows privileged containers.",
    });
  };
  const error = (): Error => failure(`has not booted after ${formatDuration(BOOT_TIMEOUT_MS)}`);
  using limited = scope(ctx, { ms: BOOT_TIMEOUT_MS, error });
  for await (const line of lines(await runtime.logs(name, { from: "boot", follow: true }, limited))) {
    const plain = stripVTControlCharacters(line);
    if (BOOTED.test(plain)) return;
    if (seen.push(plain) > 200) seen.shift();
    if (plain.includes("Freezing execution")) throw failure("froze while it booted");
  }
  throw failure("stopped while it booted");
}
