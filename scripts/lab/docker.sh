# shellcheck shell=bash
# The lab's Docker, which also builds and holds the images.

docker_client() { docker "$@"; }

announce_docker() {
  engine_runs docker && return
  say "starting a Docker of the lab's own. Its nodes are PRIVILEGED containers on this machine's kernel."
  say "it needs Debian's ${PACKAGES[*]}, and about 6 GB under $LAB."
}

start_docker() {
  engine_runs docker && return
  # Containers of an engine that was killed would come back by themselves, all at once and unasked.
  sed -i 's/"Name":"unless-stopped"/"Name":"no"/' "$LAB"/docker/data/containers/*/hostconfig.json 2>/dev/null || true
  serve_docker
}

# As a reboot does, it stops every container, and starts again those that ask for it.
restart_docker() {
  require_docker
  stop_daemon docker
  serve_docker
}

serve_docker() {
  make_namespace
  mkdir -p "$LAB/docker"
  rm -f "$LAB/docker/pid"
  limit_containers docker
  prepare_remote
  # It listens in its own /run too, since manifests mount the usual socket.
  start_daemon docker 127.0.0.1 \
    dockerd --host "$DOCKER_HOST" --host unix:///run/docker.sock "${TLS_FLAGS[@]}" --data-root "$LAB/docker/data" \
    --exec-root "$LAB/docker/exec" --pidfile "$LAB/docker/pid"
}

empty_docker() {
  docker ps -aq | xargs -r -n 1 docker rm -fv
  docker volume prune -af
  docker network prune -f
}
