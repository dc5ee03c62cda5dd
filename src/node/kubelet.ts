import type { Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { lastLines } from "../base/text.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

/** A kubelet may fail once or twice on a cgroup that is still being made. */
export const KUBELET_FAILURES = 5;
const WINDOW_SECONDS = 60;
/** One that has stayed up for this long has recovered. */
const STEADY_SECONDS = 15;
const SHOWN_LINES = 4;

/** A shell command that prints how often systemd has restarted the kubelet, or nothing. It costs less than the journal. */
export const KUBELET_RESTARTS = "systemctl show kubelet.service --property NRestarts --value 2>/dev/null";

/**
 * Prints the node's time, the time at which the configuration was written or else nothing, and the unit's latest journal
 * without the kubelet's informational lines.
 */
const READ_JOURNAL = String.raw`now=$(date +%s)
echo "$now"
stat --format %Y /var/lib/kubelet/config.yaml 2>/dev/null || exit 0
journalctl --quiet --no-pager --unit kubelet.service --since "@$((now - ${WINDOW_SECONDS}))" --output short-unix |
  grep --text --invert-match '^[^[]*\[[0-9]*\]: I[0-9]\{4\} ' | tail -n 5000
`;

const ENTRY = /^(\d+)\.\d+ \S+ ([^\s[]+)(?:\[\d+\])?: (.*)/;
const FATAL = /"command failed"|"Failed to start |^F\d{4} |^(?:panic|fatal error|Error):/;
const KLOG_HEADER = /^[EWF]\d{4} [\d:.]+ +\d+ \S+\] /;

/** From what `READ_JOURNAL` prints: the last words of a kubelet that fails at every start, or else undefined. */
export function lastWordsOf(printed: string): string[] | undefined {
  const [now = "", configuredAt, ...lines] = printed.split("\n");
  if (!configuredAt) return undefined;
  const entries = lines.flatMap((line) => {
    const [, at, source, text = ""] = ENTRY.exec(line) ?? [];
    // Until kubeadm has written its configuration, the kubelet is meant to fail.
    return Number(at) > Number(configuredAt) ? [{ at: Number(at), systemd: source === "systemd", text }] : [];
  });
  const ends = entries.filter(({ systemd, text }) => systemd && text.includes("Failed with result"));
  const [before, last] = ends.slice(-2);
  if (ends.length < KUBELET_FAILURES || !before || !last || Number(now) - last.at > STEADY_SECONDS)
    return undefined;

  const run = entries.slice(entries.indexOf(before) + 1, entries.indexOf(last) + 1);
  const own = run.filter(({ systemd }) => !systemd);
  const fatal = own.findIndex(({ text }) => FATAL.test(text));
  // A kubelet that was killed, or never ran, has said nothing of it.
  const shown = fatal < 0 ? run.slice(-SHOWN_LINES) : own.slice(fatal, fatal + SHOWN_LINES);
  return shown.map(({ text }) => text.replace(KLOG_HEADER, ""));
}

/** Resolves to the error of a kubelet that fails at every start, or else to undefined. */
export async function kubeletFailure(
  runtime: ContainerRuntime,
  container: string,
  redact: (text: string) => string,
  ctx: Context,
): Promise<CapdError | undefined> {
  const argv = ["bash", "-c", READ_JOURNAL, "capd-read-kubelet"];
  const words = lastWordsOf(
    await runTask(runtime, container, { purpose: "read the kubelet's journal", argv }, ctx),
  );
  if (!words) return undefined;
  const said = lastLines(redact(words.join("\n")), SHOWN_LINES);
  return new CapdError("CommandFailed", `the kubelet in ${container} fails at every start:\n${said}`, {
    remedy:
      "Correct the kubelet's flags, labels or configuration, or what it asks of the host, then have this Machine replaced. `capd logs` collects its journal.",
  });
}
