import { posix } from "node:path";
import { shellQuote } from "../../base/text.js";
import { inOwnCgroups, SHARED, type PodRecord } from "../pods.js";
import type { ContainerSpec, FileEntry } from "../types.js";

/**
 * Kubernetes cannot hold a container before its first start, or stop one and keep its files. So a Pod's process is a
 * supervisor, which runs the command on request. Many images have no shell: it brings its own, from the helper image.
 */

const TOOLS = ["bash", "cat", "script", "setpriv", "sleep", "tar"];

/** They run on their own loader and libraries, whatever the image has. */
function tool(name: string): string[] {
  return [`${SHARED}/ld.so`, "--library-path", `${SHARED}/lib`, `${SHARED}/bin/${name}`];
}

const words = (argv: readonly string[]): string => argv.map(shellQuote).join(" ");
const bash = (name: string, script: string): string[] => [...tool("bash"), "-c", script, `capd-${name}`];
const [CAT, SLEEP] = [words(tool("cat")), words(tool("sleep"))];

const INSTALL = `set -e
cd ${SHARED}
chmod 755 .
mkdir bin lib
for name in ${TOOLS.join(" ")}; do
  program=$(type -P $name)
  cp "$program" bin/
  LD_TRACE_LOADED_OBJECTS=1 "$program" | while read -r first _ path _; do
    case $first:$path in /*) cp "$first" ld.so ;; *:/*) cp "$path" lib/ ;; esac
  done
done
mkfifo -m 600 requests idle
mkfifo -m 622 output
while [ $# -gt 0 ]; do
  echo "$2" >"/proc/sys/$1"
  shift 2
done`;

/** For an init container of the helper image. It also sets the Pod's sysctls, most of which a kubelet would refuse. */
export function installCommand(sysctls: ContainerSpec["sysctls"] = {}): string[] {
  const settings = Object.entries(sysctls).flatMap(([key, value]) => [key.replaceAll(".", "/"), value]);
  return ["bash", "-c", INSTALL, "capd-install", ...settings];
}

/** As on any engine, whatever else runs in the container ends with its command. */
export const SUPERVISE = bash(
  "supervisor",
  `[ $$ = 1 ] || exit
set -m
exec 9<>${SHARED}/requests
for signal in HUP USR1 USR2; do trap "kill -$signal \\$child 2>/dev/null" $signal; done
trap 'exit 143' TERM
while :; do
  read -r CAPD_BOOT <&9 || continue
  exec 8>${SHARED}/output
  (. ${SHARED}/boot) </dev/null >&8 2>&8 8>&- 9<&- &
  child=$!
  until wait $child; code=$?; ! kill -0 $child 2>/dev/null; do :; done
  kill -KILL -1 2>/dev/null
  echo $code >${SHARED}/code-$CAPD_BOOT
  child=
  exec 8>&-
done`,
);

/** For a boot's own container, of the helper image. */
export function bootCommand(number: number): string[] {
  const script = `echo $1 >${SHARED}/requests; cat ${SHARED}/output; exit "$(cat ${SHARED}/code-$1 2>/dev/null || echo 137)"`;
  return ["bash", "-c", script, "capd-boot", String(number)];
}

/** Kubernetes does not tell what an image runs, or how it wants to be stopped. These are those of kind's node images. */
const NODE = { command: ["/usr/local/bin/entrypoint", "/sbin/init"], stopSignal: "RTMIN+3" };

function asUser({ user }: PodRecord): string[] {
  const [uid, gid = "0"] = user?.split(":") ?? [];
  return uid ? [...tool("setpriv"), `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups", "--"] : [];
}

/**
 * On cgroup v2 a cgroup with processes cannot hand down controllers, and an init system cannot move ours. On v1 this
 * only lists the hierarchies in which the container has a cgroup to itself: in the others it shares its engine's.
 */
const PREPARE_CGROUPS = `if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  own=/sys/fs/cgroup$(sed -n 's,/capd$,,; s/^0:://p' /proc/1/cgroup)
  export CAPD_CGROUP="$own/boot-$CAPD_BOOT"
  mkdir -p "$own/capd" "$CAPD_CGROUP"
  for pid in $(cat "$own/cgroup.procs"); do echo "$pid" >"$own/capd/cgroup.procs" || true; done 2>/dev/null
  for name in $(cat "$own/cgroup.controllers"); do echo "+$name" >"$own/cgroup.subtree_control"; done
else
  own=$(sed -n 's/^[0-9]*:pids://p' /proc/1/cgroup)
  while IFS=: read -r _ name path; do
    [ "$own" = / ] || [ "$path" != "$own" ] || export CAPD_HIERARCHIES="$CAPD_HIERARCHIES \${name:-unified}"
  done </proc/1/cgroup
fi`;

/**
 * Those of the boot before. A kubelet that finds a container's cgroup waits for that container before it starts Pods.
 * The unified hierarchy goes too: systemd makes a cgroup in its own only if it is new in that one.
 */
const REMOVE_OLD_CGROUPS = `at=${SHARED}/cgroups
for name in $CAPD_HIERARCHIES; do
  if [ "$name" = unified ]; then which="-t cgroup2"; else which="-t cgroup -o $name"; fi
  mkdir -p $at && mount $which cgroup $at || continue
  find $at -mindepth 1 -type d -delete
  umount $at
done`;

/** The first process of the new namespaces. Until /proc is mounted again, that shows the id by which we know it. */
function firstProcess({ mounts = [] }: PodRecord): string {
  const fresh = mounts.filter(
    ({ type, target }) =>
      type === "tmpfs" && !mounts.some((other) => other.target.startsWith(posix.join(target, "/"))),
  );
  return `set -e
read -r CAPD_PID _ </proc/self/stat
export CAPD_PID
[ -z "$CAPD_CGROUP" ] || echo 0 >"$CAPD_CGROUP/cgroup.procs"
mount -t proc proc /proc
[ -e /dev/console ] || : >/dev/console
mount --bind /proc/self/fd/0 /dev/console
${fresh.map(({ target }) => `mount -t tmpfs tmpfs ${shellQuote(target)}\n`).join("")}exec "$@"`;
}

const ANNOUNCE = `echo "$CAPD_PID" >${SHARED}/pid-$CAPD_BOOT
unset CAPD_PID CAPD_BOOT CAPD_CGROUP CAPD_HIERARCHIES`;

/** What the supervisor needs before the first start. The environment goes this way, and not into the Pod. */
export function supervisorFiles(record: PodRecord, env: ContainerSpec["env"] = {}): FileEntry[] {
  const command = [...asUser(record), ...(record.command ?? NODE.command), ...(record.args ?? [])];
  const exports = Object.entries(env).map(([key, value]) => `export ${key}=${shellQuote(value)}\n`);
  const namespaces = [
    ..."unshare --mount --pid --fork --kill-child sh -c".split(" "),
    firstProcess(record),
    "capd-namespaces",
    ...inOwnCgroups([
      "sh",
      "-c",
      `${REMOVE_OLD_CGROUPS}\n${ANNOUNCE}\nexec "$@"`,
      "capd-announce",
      ...command,
    ]),
  ];
  const terminal = [...tool("script"), "--quiet", "--return", "--command", `exec sh ${SHARED}/system`];
  const files = {
    // The kubelet has put in the way to the host cluster's API.
    environment: `unset "\${!KUBERNETES_@}"\n${exports.join("")}`,
    ...(record.access === "system"
      ? {
          boot: `. ${SHARED}/environment\nexport CAPD_BOOT SHELL=/bin/sh\nexec ${words(terminal)} /dev/null <>${SHARED}/idle\n`,
          system: `set -e\n${PREPARE_CGROUPS}\nexec ${words(namespaces)}\n`,
        }
      : { boot: `CAPD_PID=$BASHPID\n${ANNOUNCE}\n. ${SHARED}/environment\nexec ${words(command)}\n` }),
  };
  return Object.entries(files).map(([name, content]) => ({
    path: `${SHARED}/${name}`,
    content,
    mode: 0o600,
  }));
}

/** What `execCommand` prints, and nothing else, if the boot has ended. */
export const NOT_RUNNING = "capd: the container is not running\n";

/** Sets `capd_pid`, or runs `ended`. The supervisor may not have got to this boot yet. */
function findProcess(ended: string): string {
  return `until [ -s ${SHARED}/pid-$1 ] || [ -e ${SHARED}/code-$1 ]; do ${SLEEP} 0.02; done
[ ! -e ${SHARED}/code-$1 ] || { ${ended}; }
read -r capd_pid <${SHARED}/pid-$1`;
}

/** Input that nobody reads would keep the exit code from coming back. */
export function execCommand(record: PodRecord, boot: number, argv: readonly string[]): string[] {
  const enter = record.access === "system" ? 'nsenter --target "$capd_pid" --mount --pid --cgroup -- ' : "";
  const script = `${findProcess(`printf %s ${shellQuote(NOT_RUNNING)} >&2; exit 125`)}
shift
(. ${SHARED}/environment; exec ${enter}"$@")
code=$?
${CAT} >/dev/null
exit $code`;
  return [...bash("exec", script), String(boot), ...asUser(record), ...argv];
}

export function stopCommand({ command }: PodRecord, boot: number): string[] {
  const script = `${findProcess("exit")}
kill -s $2 $capd_pid
for _ in {1..100}; do [ ! -e ${SHARED}/code-$1 ] || exit; ${SLEEP} 0.1; done
kill -KILL $capd_pid`;
  return [...bash("stop", script), String(boot), command ? "TERM" : NODE.stopSignal];
}

export const UNPACK = [
  ...tool("tar"),
  "--extract",
  "--file=-",
  "--directory=/",
  "--numeric-owner",
  "--touch",
];

export const NO_SUCH_FILE = 44;

export function readCommand(path: string): string[] {
  return [...bash("read", `[ -f "$1" ] || exit ${NO_SUCH_FILE}; exec ${CAT} "$1"`), path];
}

/** They show the whole host node, as they do to a kubelet in the Pod. */
export const READ_SIZE = [...tool("cat"), "/proc/meminfo", "/proc/stat"];
