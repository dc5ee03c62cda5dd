# shellcheck shell=bash
# The lab's Docker, in a network namespace with no route out: nothing that a cluster sends leaves the machine.
# Commands enter it by nsenter, since `ip netns exec` remounts /sys and hides the cgroup hierarchies.

NAMESPACE=capd-docker

make_namespace() {
  [ -e "/run/netns/$NAMESPACE" ] || ip netns add "$NAMESPACE"
  ip -n "$NAMESPACE" link set lo up
}

# A recorded id counts only while that process is in the namespace: ids are reused.
engine_runs() {
  [ -e "$LAB/docker.pid" ] && ip netns pids "$NAMESPACE" 2>/dev/null | grep -x "$(cat "$LAB/docker.pid")" >/dev/null
}

announce_engine() {
  engine_runs && return
  say "starting a Docker of the lab's own. Its nodes are PRIVILEGED containers on this machine's kernel."
  say "it needs Debian's ${PACKAGES[*]}, and about 6 GB under $LAB."
}

# All containers together get two thirds of the memory and half the process ids. `docker` is the cgroup that Docker
# puts them under. Only cgroup v1 is handled.
limit_containers() {
  local root=/sys/fs/cgroup
  [ -d $root/memory ] || return 0
  mkdir -p $root/{memory,pids}/docker
  awk '/^MemTotal/ { printf "%dK", $2 * 2 / 3 }' /proc/meminfo >$root/memory/docker/memory.limit_in_bytes
  echo $(($(cat /proc/sys/kernel/pid_max) / 2)) >$root/pids/docker/pids.max
}

start_engine() {
  engine_runs && return
  make_namespace
  mkdir -p "$LAB/docker"
  # Containers of an engine that was killed would come back by themselves, all at once and unasked.
  sed -i 's/"Name":"unless-stopped"/"Name":"no"/' "$LAB"/docker/data/containers/*/hostconfig.json 2>/dev/null || true
  rm -f "$LAB/docker/pid" "$LAB/docker.sock"
  # It gets a /run of its own, where it listens too since manifests mount the usual socket, and a resolver
  # that refuses at once, so that no look-up in a container waits for a time-out.
  echo 'nameserver 127.0.0.1' >"$LAB/resolv.conf"
  limit_containers
  prepare_remote
  setsid nsenter --net="/run/netns/$NAMESPACE" unshare --mount --propagation unchanged \
    sh "$HERE/confine.sh" "$LAB/resolv.conf" \
    dockerd --host "$DOCKER_HOST" --host unix:///run/docker.sock "${TLS_FLAGS[@]}" --data-root "$LAB/docker/data" \
    --exec-root "$LAB/docker/exec" --pidfile "$LAB/docker/pid" </dev/null >"$LAB/docker.log" 2>&1 &
  echo $! >"$LAB/docker.pid"
  for _ in $(seq 150); do
    docker version >/dev/null 2>&1 && return
    sleep 0.2
  done
  fail "Docker did not start: see $LAB/docker.log"
}

stop_engine() {
  if engine_runs; then
    local pid
    pid=$(cat "$LAB/docker.pid")
    docker ps -aq | xargs -r -n 1 docker rm -fv >/dev/null
    docker volume prune -af >/dev/null
    docker network prune -f >/dev/null
    kill "$pid" && tail --pid="$pid" -s 0.2 -f /dev/null
  fi
  rm -rf "$LAB/docker.pid" "$LAB/home"
  [ ! -e "/run/netns/$NAMESPACE" ] || ip netns del "$NAMESPACE"
}
