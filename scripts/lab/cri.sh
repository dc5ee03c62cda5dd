# shellcheck shell=bash
# The lab's containerd, which serves CRI to no kubelet.

cri_client() { crictl --config /dev/null --runtime-endpoint "unix://$LAB/cri.sock" --timeout 1m "$@"; }

start_cri() {
  local home=$LAB/cri
  mkdir -p "$home/net.d"
  # `firewall` lets its traffic past the rule by which Docker drops all other that is forwarded.
  cat >"$home/net.d/10-capd.conflist" <<CONF
{"cniVersion": "1.0.0", "name": "capd", "plugins": [
  {"type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true, "ipam": {"type": "host-local",
   "dataDir": "/run/ipam", "routes": [{"dst": "0.0.0.0/0"}], "ranges": [[{"subnet": "10.77.0.0/24"}]]}},
  {"type": "firewall", "backend": "iptables"},
  {"type": "portmap", "capabilities": {"portMappings": true}}]}
CONF
  cat >"$home/config.toml" <<CONF
version = 2
root = "$home/data"
grpc.address = "$LAB/cri.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$(kubeadm_images "$DEFAULT_VERSION" | grep pause)"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$home/net.d" }
CONF
  limit_containers capd
  # Its resolver is laid out as systemd-resolved has it, since most hosts have that and CRI leaves it to the client.
  # shellcheck disable=SC2016
  start_daemon cri 127.0.0.53 sh -ec 'mkdir -p /run/systemd/resolve
    echo "nameserver $0" >/run/systemd/resolve/resolv.conf; exec "$@"' \
    "$REMOTE_ADDRESS" containerd --config "$home/config.toml"
}

import_cri() { ctr --address "$LAB/cri.sock" -n k8s.io images import -; }

empty_cri() {
  local pod
  for pod in $(cri_client pods -q); do cri_client rmp -f "$pod"; done
  rm -rf "$LAB/cri/data/capd"
}
