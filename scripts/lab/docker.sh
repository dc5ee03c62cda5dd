# shellcheck shell=bash
# The lab's Docker, which also builds and holds the images.

docker_client() { docker "$@"; }

announce_docker() {
  engine_runs docker && return
  say "starting a Docker of the lab's own. Its nodes are PRIVILEGED containers on this machine's kernel."
  say "it needs Debian's ${PACKAGES[*]}, and about 6 GB under $LAB."
}

# With CAPD_LAB_DOCKER=current it is Docker 29, with the containerd image store and images of its own.
DOCKER_DATA=$LAB/docker/data${CAPD_LAB_DOCKER:+-$CAPD_LAB_DOCKER}

start_docker() {
  [[ ${CAPD_LAB_DOCKER:-current} = current ]] || fail "CAPD_LAB_DOCKER is $CAPD_LAB_DOCKER. Set it to current, or unset it."
  if engine_runs docker; then
    [ "$(docker info -f '{{.DockerRootDir}}')" = "$DOCKER_DATA" ] && return
    fail "the lab's other Docker is running. Stop it with: npm run lab -- down"
  fi
  [ -z "${CAPD_LAB_DOCKER:-}" ] || install_current_docker
  # Containers of an engine that was killed would come back by themselves, all at once and unasked.
  sed -i 's/"Name":"unless-stopped"/"Name":"no"/' "$DOCKER_DATA"/containers/*/hostconfig.json 2>/dev/null || true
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
  start_daemon docker 127.0.0.1 env PATH="${CAPD_LAB_DOCKER:+$LAB/moby:$LAB/containerd:$LAB/runc/bin:}$PATH" \
    dockerd --host "$DOCKER_HOST" --host unix:///run/docker.sock "${TLS_FLAGS[@]}" --data-root "$DOCKER_DATA" \
    --exec-root "$LAB/docker/exec" --pidfile "$LAB/docker/pid"
}

empty_docker() {
  docker ps -aq | xargs -r -n 1 docker rm -fv
  docker volume prune -af
  docker network prune -f
}
