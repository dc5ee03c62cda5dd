#!/bin/bash
# In the virtual machine: runs /lab/command as root with Docker, or as the user `lab` with rootless Podman.
set -euo pipefail
udevadm wait /dev/virtio-ports/{output,status}
exec > >(cat >/dev/virtio-ports/output) 2>&1
trap 'status=$?; sleep 1; echo $status >/dev/virtio-ports/status' EXIT

# Podman gives a rootless container a copy of the host's default route. This one leads nowhere.
ip link add nowhere type dummy
ip address add 192.0.2.1/24 dev nowhere
ip link set nowhere up
ip route add default via 192.0.2.254

engine=$(cat /lab/engine)
user=root
[ "$engine" = docker ] || user=lab
as_user() {
  systemd-run --quiet --pipe --wait --collect --uid=$user --property=PAMName=login --property=WorkingDirectory='~' \
    --expand-environment=no --setenv=PATH=/lab/bin:/usr/sbin:/usr/bin --setenv=CAPD_COMPONENTS=/lab/components "$@"
}
if [ "$engine" = docker ]; then
  systemctl start docker
else
  loginctl enable-linger lab
  as_user systemctl --user start podman.socket
fi

mkdir -p "/var/lib/lab/$engine"
for archive in /lab/images/*; do
  loaded=/var/lib/lab/$engine/${archive##*/}
  [ -e "$loaded" ] || { as_user "$engine" load --quiet --input "$archive" && touch "$loaded"; }
done
as_user bash /lab/command
