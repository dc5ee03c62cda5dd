#!/usr/bin/env bash
# The lab: real engines and real Kubernetes nodes on a Debian 12 machine that has no engine and reaches no
# image registry. It needs root. Each command does only what is missing. See docs/lab.md.
#
#   lab.sh install [VERSION...]  fetch and build the programs, and start nothing
#   lab.sh up [VERSION...]    install, start Docker, and build the images for these Kubernetes versions
#   lab.sh plane [VERSION...] the same without node images, so with no privileged container
#   lab.sh engines [NAME...]  start further engines beside Docker: podman and cri, or podman5
#   lab.sh extras [NAME...]   build what only the long tests need: cert-manager, upstream-provider, oldest-core, ssh, redis, gateway-api, kwok
#   lab.sh run COMMAND...     run a command where the lab's engines and their clusters can be reached
#   lab.sh shell              the same for a shell, with capd, kubectl and docker on its PATH
#   lab.sh vm [--rootless] COMMAND...  run a command in a virtual machine with cgroup v2, and Docker or rootless Podman
#   lab.sh status             succeed if the lab's Docker is running
#   lab.sh restart [NAME]     restart Docker with its containers, or a further engine without
#   lab.sh down               remove all containers and stop the engines; programs and images stay
set -euo pipefail

LAB=${CAPD_LAB:-/var/tmp/capd-lab}
HERE=$(cd "$(dirname "$0")" && pwd)/lab
TOOLS=$LAB/tools
DEFAULT_VERSION=1.37.0
PROVIDERS=( # name, Go package, published image
  "core core registry.k8s.io/cluster-api/cluster-api-controller:v1.14.2"
  "bootstrap bootstrap/kubeadm registry.k8s.io/cluster-api/kubeadm-bootstrap-controller:v1.14.2"
  "control-plane controlplane/kubeadm registry.k8s.io/cluster-api/kubeadm-control-plane-controller:v1.14.2")
export PATH=$TOOLS/usr/bin:$TOOLS/usr/sbin:$LAB/k8s-$DEFAULT_VERSION/bin:$PATH:/usr/sbin:$LAB/bin
export DOCKER_HOST=unix://$LAB/docker.sock

say() { echo "lab: $*" >&2; }
fail() { say "$@"; exit 1; }

# step NAME INPUTS MESSAGE COMMAND...: runs the command unless it has succeeded with these inputs before.
step() {
  local stamp=$LAB/done/$1 inputs=$2 message=$3; shift 3
  [ "$(cat "$stamp" 2>/dev/null)" != "$inputs" ] || return 0
  say "$message"
  rm -f "$stamp"
  "$@"
  mkdir -p "$LAB/done" && echo "$inputs" >"$stamp"
}

fingerprint() { cat "$@" | sha256sum | cut -c1-16; }

# shellcheck source=lab/install.sh
. "$HERE/install.sh"
# shellcheck source=lab/modules.sh
. "$HERE/modules.sh"
# shellcheck source=lab/engine.sh
. "$HERE/engine.sh"
# shellcheck source=lab/docker.sh
. "$HERE/docker.sh"
# shellcheck source=lab/podman.sh
. "$HERE/podman.sh"
# shellcheck source=lab/cri.sh
. "$HERE/cri.sh"
# shellcheck source=lab/remote.sh
. "$HERE/remote.sh"
# shellcheck source=lab/images.sh
. "$HERE/images.sh"
# shellcheck source=lab/storage.sh
. "$HERE/storage.sh"
# shellcheck source=lab/haproxy.sh
. "$HERE/haproxy.sh"
# shellcheck source=lab/registry.sh
. "$HERE/registry.sh"
# shellcheck source=lab/redis.sh
. "$HERE/redis.sh"
# shellcheck source=lab/gateway-api.sh
. "$HERE/gateway-api.sh"
# shellcheck source=lab/kwok.sh
. "$HERE/kwok.sh"
# shellcheck source=lab/envoy.sh
. "$HERE/envoy.sh"
# shellcheck source=lab/extras.sh
. "$HERE/extras.sh"
# shellcheck source=lab/vm.sh
. "$HERE/vm.sh"

run() {
  # The lab's clusters are kept apart from any that the user has on another engine.
  export CAPD_LAB=$LAB CAPD_COMPONENTS=${CAPD_COMPONENTS:-$LAB/components}
  export CAPD_HOME=${CAPD_HOME:-$LAB/home} KUBECONFIG=${KUBECONFIG:-$LAB/home/kubeconfig}
  export CONTAINER_HOST=unix://$LAB/podman.sock CONTAINER_RUNTIME_ENDPOINT=unix://$LAB/cri.sock
  make_namespace
  # The way back, for a step that has to fetch packages: our caller's network, for as long as the caller lives.
  export CAPD_LAB_OUTSIDE=${CAPD_LAB_OUTSIDE:-/proc/$PPID/ns/net}
  exec nsenter --net="/run/netns/$NAMESPACE" "$@"
}

shell() {
  ln -sf "$(dirname "$(dirname "$HERE")")/dist/cli/main.cjs" "$LAB/bin/capd"
  PS1='(lab) \w\$ ' run bash --norc
}

command=${1:-}
case $command in
  install | up | plane | engines | extras | run | shell | vm | status | restart | down) shift ;;
  *) sed -n '2,15s/^# \?//p' "$0" >&2; exit 2 ;;
esac
[ "$(id -u)" = 0 ] && [ -e /etc/debian_version ] || fail "this needs root on Debian. Anywhere else, install Docker: https://docs.docker.com/get-docker/"
case $command in
  install) install_all; for version in "${@#v}"; do install_kubernetes "$version"; done ;;
  up) announce_docker; install_all; start_docker; build_images "${@:-$DEFAULT_VERSION}" ;;
  plane) install_all; start_docker; build_plane_images "$@" ;;
  engines) start_further_engines "$@" ;;
  extras) build_extras "$@" ;;
  run) run "$@" ;;
  shell) shell ;;
  vm) run_in_vm "$@" ;;
  status) engine_runs docker ;;
  restart) if [ "${1:-docker}" = docker ]; then restart_docker; else restart_engine "$1"; fi ;;
  down) stop_engines ;;
esac
