import { shellQuote } from "../base/text.js";
import type { PlanFile, PlanUnit } from "../bootstrap/plan.js";

const UNITS = "/etc/systemd/system";

/**
 * Starts the units in "$@" and waits for them; `$main`, if set, must run to its end. One target pulls them all
 * in, so that systemd orders them as it would at boot. It only wants them, or a unit that kubeadm restarts
 * would take the target with it; so it tells nothing of their results, and each is asked.
 */
const START_UNITS = String.raw`property() { systemctl show --value --property "$2" -- "$1"; }
output() { journalctl --sync || true; journalctl --quiet --output cat --lines 150 "_SYSTEMD_UNIT=$1" || true; }
fail() { output "$1"; printf '%s %s\n' "$1" "$2"; exit "$3"; }
out_of_time() {
  trap '' TERM
  for unit; do
    [ "$(property "$unit" ActiveState)" != activating ] || { output "$unit"; printf '%s has not finished\n' "$unit"; }
  done
  [ -z "$main" ] || systemctl stop --no-block "$main"
  exit 1
}
trap 'out_of_time "$@"' TERM

printf '[Unit]\nDescription=Units of the bootstrap data\nWants=%s\nAfter=%s\n' "$*" "$*" >/run/systemd/system/capd-bootstrap.target
systemctl daemon-reload
# A unit may have run before, so only a change of these times shows that it has now.
tried() { printf '%s %s\n' "$1" "$(property "$1" ConditionTimestampMonotonic)"; }
ran() { [ -z "$main" ] || property "$main" ExecMainStartTimestampMonotonic; }
tried_before=$(for unit; do tried "$unit"; done) ran_before=$(ran)
systemctl start capd-bootstrap.target &
wait $!
# A drop-in may have given it another type, or restarts.
while [ -n "$main" ]; do
  case $(property "$main" SubState) in dead | exited | failed) break ;; esac
  sleep 0.5 &
  wait $!
done

for unit; do
  [ "$(property "$unit" ActiveState)" = failed ] || continue
  status=$(property "$unit" ExecMainStatus)
  case $status in "" | 0) status=1 ;; esac
  fail "$unit" "failed: $(property "$unit" Result)" "$status"
done
for unit; do
  [ "$(property "$unit" ActiveState)" != inactive ] || ! printf '%s\n' "$tried_before" | grep -qxF -- "$(tried "$unit")" ||
    fail "$unit" "did not start. It is $(property "$unit" LoadState), and requires: $(property "$unit" Requires)" 1
done
[ -z "$main" ] || [ "$(ran)" != "$ran_before" ] ||
  fail "$main" "did not run: one of its conditions is not met" 1
`;

export function unitFiles({ name, contents, dropIns }: PlanUnit): PlanFile[] {
  const file = (path: string, text: string): PlanFile => ({
    path: `${UNITS}/${path}`,
    content: Buffer.from(text),
    mode: 0o644,
    append: false,
    replacesLink: true,
  });
  return [
    ...(contents ? [file(name, contents)] : []),
    ...Object.entries(dropIns).map(([dropIn, text]) => file(`${name}.d/${dropIn}`, text)),
  ];
}

/** A template has no instance to start. */
export function unitsToStart(units: PlanUnit[]): PlanUnit[] {
  return units.filter(({ name, enabled, masked }) => enabled && !masked && !name.includes("@."));
}

/**
 * Ignition acts before systemd starts, and we act after it. So what runs already is stopped if it would not have
 * started, and restarted if its configuration has changed.
 */
export function unitsScript(units: PlanUnit[], files: PlanFile[]): string {
  const each = (command: string, wanted: (unit: PlanUnit) => unknown): string[] =>
    units.filter(wanted).map(({ name }) => `${command} ${shellQuote(name)}`);
  const started = unitsToStart(units);
  const changed = new Set(units.filter((unit) => unitFiles(unit).length > 0).map(({ name }) => name));
  if (files.some(({ path }) => path.startsWith("/etc/containerd/"))) changed.add("containerd.service");
  return [
    "set -eu",
    'if_active() { ! systemctl --quiet is-active -- "$2" || systemctl "$1" -- "$2"; }',
    'disable() { ! systemctl --quiet is-enabled -- "$1" 2>/dev/null || systemctl --quiet disable -- "$1"; }',
    `mask() { ln -sfT /dev/null "${UNITS}/$1"; }`,
    ...each("if_active stop", ({ enabled, masked }) => masked || enabled === false),
    ...each("disable", ({ enabled }) => enabled === false),
    ...each("mask", ({ masked }) => masked),
    ...each("systemctl --quiet unmask --", ({ masked }) => masked === false),
    "systemctl daemon-reload",
    // Were the bootstrap's own unit enabled, a restart of the node would repeat a bootstrap that failed.
    ...each("systemctl --quiet --no-reload enable --", (unit) => started.includes(unit) && !unit.bootstraps),
    ...[...changed]
      .filter((name) => !name.includes("@."))
      .map((name) => `if_active restart ${shellQuote(name)}`),
    `main=${shellQuote(started.find(({ bootstraps }) => bootstraps)?.name ?? "")}`,
    `set -- ${started.map(({ name }) => shellQuote(name)).join(" ")}`,
    START_UNITS,
  ].join("\n");
}
