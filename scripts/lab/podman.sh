# shellcheck shell=bash
# The lab's two Podmans: `podman` is Debian's 4.3, and `podman5` conda-forge's.

PODMAN_LIBRARIES=(libdevmapper1.02.1 libgpgme11 libsubid4 libglib2.0-0)
PODMAN5=(podman=5.8 netavark=1.17 aardvark-dns=1.16 conmon=2.2)

# Unpacked and not installed, which would open a socket on the machine itself.
unpack_podman() (
  local deb
  rm -rf "$LAB/podman/tools" && mkdir -p "$LAB/podman/tools" && cd "$LAB/podman/tools"
  apt-get -qq -o APT::Sandbox::User=root download podman conmon netavark aardvark-dns
  for deb in *.deb; do dpkg-deb -x "$deb" . && rm "$deb"; done
  ln -s usr/bin bin
)

start_podman() {
  install_packages "${PODMAN_LIBRARIES[@]}"
  step podman-programs 4 "unpacking Podman 4 into $LAB/podman/tools" unpack_podman
  serve_podman podman
}

start_podman5() {
  step podman5-programs "${PODMAN5[*]}" "fetching Podman 5 from conda-forge into $LAB/podman5/tools" \
    from_conda "$LAB/podman5/tools" "${PODMAN5[@]}"
  # It would masquerade what a node sends to another's Pod, and drop the answer on a host with no default route.
  ensure_rule nat POSTROUTING -o podman+ -m physdev --physdev-is-bridged -m conntrack ! --ctstate DNAT -j ACCEPT
  serve_podman podman5
}

serve_podman() {
  local home=$LAB/$1 processes
  mkdir -p "$home/.config/containers"
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$home/.config/containers/policy.json"
  # As Docker does unasked, it speaks plain HTTP to a registry on its loopback.
  printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' >"$home/.config/containers/registries.conf"
  printf '[storage]\ndriver = "overlay"\ngraphroot = "%s"\nrunroot = "/run/containers"\n' "$home/data" >"$home/storage.conf"
  # The machine may not allow higher limits than it has, and Podman lowers its own to the number of process ids.
  processes=$({ ulimit -Hu; cat /proc/sys/kernel/pid_max; } | grep -v unlimited | sort -n | head -n 1)
  cat >"$home/containers.conf" <<CONF
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$processes:$processes"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "/usr/sbin/runc"
conmon_path = ["$home/tools/bin/conmon"]
helper_binaries_dir = ["$home/tools/usr/lib/podman", "$home/tools/lib/podman", "$home/tools/bin"]
[network]
network_backend = "netavark"
network_config_dir = "$home/networks"
CONF
  # As on Fedora and its relatives, each container gets a directory of the host's over /run/secrets.
  mkdir -p "$home/subscriptions" && touch "$home/subscriptions/rhsm"
  echo "$home/subscriptions:/run/secrets" >"$home/mounts.conf"
  limit_containers libpod_parent
  start_daemon "$1" "$REMOTE_ADDRESS" env -u CONTAINER_HOST HOME="$home" CONTAINERS_CONF="$home/containers.conf" \
    CONTAINERS_STORAGE_CONF="$home/storage.conf" \
    "$home/tools/bin/podman" --default-mounts-file "$home/mounts.conf" system service --time 0 "unix://$LAB/$1.sock"
}

client_of() { HOME=$LAB/$1 "$LAB/$1/tools/bin/podman" --url "unix://$LAB/$1.sock" "${@:2}"; }
podman_client() { client_of podman "$@"; }
podman5_client() { client_of podman5 "$@"; }

import_podman() { podman_client load -q 2>>"$LAB/podman.log"; }
import_podman5() { podman5_client load -q 2>>"$LAB/podman5.log"; }

empty_either() { client_of "$1" rm -afv -t 0 && client_of "$1" volume prune -f && client_of "$1" network prune -f; }
empty_podman() { empty_either podman; }
empty_podman5() { empty_either podman5; }
