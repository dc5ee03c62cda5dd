# shellcheck shell=bash
# The lab's engines, in a network namespace with no route out: nothing that a cluster sends leaves the machine.
# Commands enter it by nsenter, since `ip netns exec` remounts /sys and hides the cgroup hierarchies.

NAMESPACE=capd-docker

# Where /run is on a disk, a reboot leaves the namespace's file with no namespace behind it.
make_namespace() {
  local file=/run/netns/$NAMESPACE
  if [ "$(stat -f -c %T "$file" 2>/dev/null)" != nsfs ]; then
    rm -f "$file"
    ip netns add "$NAMESPACE"
  fi
  ip -n "$NAMESPACE" link set lo up
}

# engine_runs ENGINE. A recorded id counts only while that process is in the namespace: ids are reused. Any of its
# threads will do, since Podman may leave its first in a container's namespace.
engine_runs() {
  local thread
  [ -e "$LAB/$1.pid" ] || return 1
  for thread in /proc/"$(cat "$LAB/$1.pid")"/task/*; do
    [ ! "$thread/ns/net" -ef "/run/netns/$NAMESPACE" ] || return 0
  done
  return 1
}

require_docker() { engine_runs docker || fail "the lab's Docker is not running. Start it with: npm run lab -- up"; }

# limit_containers CGROUP: those under it get two thirds of the memory and half the process ids between them.
# Only cgroup v1 is handled.
limit_containers() {
  local root=/sys/fs/cgroup
  [ -d $root/memory ] || return 0
  mkdir -p $root/{memory,pids}/"$1"
  awk '/^MemTotal/ { printf "%dK", $2 * 2 / 3 }' /proc/meminfo >"$root/memory/$1/memory.limit_in_bytes"
  echo $(($(cat /proc/sys/kernel/pid_max) / 2)) >"$root/pids/$1/pids.max"
}

# start_daemon ENGINE RESOLVER COMMAND...: with a /run of its own. Returns once `ENGINE_client version` succeeds.
# Each resolver refuses at once, so that no look-up in a container waits for a time-out.
start_daemon() {
  local engine=$1 mounts=(unshare --mount --propagation unchanged sh "$HERE/confine.sh" "$LAB/$1/resolv.conf")
  [ -z "${CONFINED:-}" ] || mounts=(nsenter --mount="$CONFINED")
  echo "nameserver $2" >"$LAB/$engine/resolv.conf"
  rm -f "$LAB/$engine.sock"
  setsid nsenter --net="/run/netns/$NAMESPACE" "${mounts[@]}" "${@:3}" </dev/null >"$LAB/$engine.log" 2>&1 &
  echo $! >"$LAB/$engine.pid"
  for _ in $(seq 150); do
    [ -S "$LAB/$engine.sock" ] && "${engine}_client" version >/dev/null 2>&1 && return
    sleep 0.2
  done
  fail "$engine did not start: see $LAB/$engine.log"
}

stop_daemon() {
  local pid
  pid=$(cat "$LAB/$1.pid")
  kill "$pid" && tail --pid="$pid" -s 0.2 -f /dev/null
}

# As an upgrade of its package does: the containers live on, and the engine comes back to the mounts that it had.
restart_engine() {
  local held
  engine_runs "$1" || fail "the lab's $1 is not running. Start it with: npm run lab -- engines $1"
  exec {held}<"/proc/$(cat "$LAB/$1.pid")/ns/mnt"
  stop_daemon "$1"
  CONFINED=/proc/$$/fd/$held "start_$1"
}

stop_engines() {
  local engine
  for engine in "${FURTHER_ENGINES[@]}" docker; do
    if engine_runs "$engine"; then
      "empty_$engine" >/dev/null
      stop_daemon "$engine"
    fi
    rm -f "$LAB/$engine.pid" "$LAB/$engine.sock"
  done
  rm -rf "$LAB/home"
  [ ! -e "/run/netns/$NAMESPACE" ] || ip netns del "$NAMESPACE"
}

FURTHER_ENGINES=(podman podman5 cri)

# Docker has the namespace drop what it forwards, even within a bridge. The other engines let their containers' own
# addresses past that, and know nothing of the Pods in them.
admit_pods() {
  ensure_rule filter FORWARD -i cni0 -o cni0 -j ACCEPT
  ensure_rule filter FORWARD -i podman+ -o podman+ -j ACCEPT
}

# ensure_rule TABLE CHAIN RULE...: at the chain's end, in the lab's namespace.
ensure_rule() {
  local iptables=(nsenter --net="/run/netns/$NAMESPACE" iptables -t "$1")
  "${iptables[@]}" -C "${@:2}" 2>/dev/null || "${iptables[@]}" -A "${@:2}"
}

# Starts each beside Docker, and copies the images of the default version into it.
start_further_engines() {
  local engine images
  require_docker
  mapfile -t images < <(default_images)
  admit_pods
  [ $# -gt 0 ] || set -- podman cri
  for engine in "$@"; do
    [[ " ${FURTHER_ENGINES[*]} " = *" $engine "* ]] ||
      fail "there is no engine named $engine. Choose from: ${FURTHER_ENGINES[*]}"
    [ -d "$LAB/$engine" ] || rm -f "$LAB/done/$engine"-*
    mkdir -p "$LAB/$engine"
    engine_runs "$engine" || "start_$engine"
    step "$engine-images" "$(docker image inspect -f '{{.Id}}' "${images[@]}" | fingerprint)" \
      "copying the images into $engine" copy_images "$engine" "${images[@]}"
  done
}

copy_images() {
  local image
  for image in "${@:2}"; do docker save "$image" | "import_$1" >/dev/null; done
}
