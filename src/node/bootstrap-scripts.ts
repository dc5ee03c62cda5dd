import { KUBELET_FAILURES, KUBELET_RESTARTS } from "./kubelet.js";

/**
 * The shell side of a bootstrap. Each script takes the bootstrap directory as its first argument, which holds
 * `run`, `steps/N` and `files/N` as staged, and `record.json`, `lock` and `output/N` as the run leaves them.
 */

export const RECORD_FORMAT = 1;

/** Runs the steps, once. It holds the lock as long as it lives, so a free lock beside `running` means that it died. */
export const RUNNER = String.raw`dir=$1 steps=$2 limit=$3
exec 9>>"$dir/lock"
flock 9
[ ! -e "$dir/record.json" ] || exit 0
started=$(date -u +%Y-%m-%dT%H:%M:%SZ)
record() {
  printf '{"format":${RECORD_FORMAT},"startedAt":"%s","state":"%s","step":%d,"steps":%d,"exitCode":%d}\n' \
    "$started" "$1" "$2" "$steps" "$3" >"$dir/record.new"
  sync "$dir/record.new"
  mv "$dir/record.new" "$dir/record.json"
}
finish() {
  rm -rf "$dir/files" "$dir/env"
  record "$@"
  exit 0
}
mkdir -p "$dir/output"
. "$dir/env"
cd /
umask 022
SECONDS=0
for ((step = 1; step <= steps; step++)); do
  record running "$step" 0
  ((SECONDS < limit)) || finish timedOut "$step" 0
  timeout --kill-after=5 $((limit - SECONDS)) sh "$dir/steps/$step" </dev/null >"$dir/output/$step" 2>&1 9>&-
  code=$?
  if ((code != 0)); then
    ((SECONDS < limit)) || finish timedOut "$step" "$code"
    finish failed "$step" "$code"
  fi
done
[ ! -e "$dir/afterwards" ] || timeout 30 sh "$dir/afterwards" </dev/null >"$dir/output/afterwards" 2>&1 9>&-
finish succeeded "$steps" 0
`;

/**
 * Hands the runner to systemd, so that it outlives our connection, and returns once it has begun. A unit
 * does not inherit the container's environment, so that travels in a file. With KillMode=process, what a
 * command leaves running in the background stays, as it would after an exec.
 */
export const START = String.raw`set -e
dir=$1
chmod 700 "$dir"
[ ! -e "$dir/record.json" ] || exit 0
export -p >"$dir/env"
systemd-run --quiet --collect --unit "capd-bootstrap-$$" --description "Cluster API bootstrap" \
  --property KillMode=process /bin/bash "$dir/run" "$@"
for _ in $(seq 1500); do [ ! -e "$dir/record.json" ] || exit 0; sleep 0.02; done
echo "the bootstrap unit did not begin" >&2
exit 1
`;

/**
 * Prints `alive` or `ended` with the number of the kubelet's restarts, the record, and the end of its step's output.
 * It first waits until the record differs from $2: for the end of the run no longer than that takes, for the next
 * step up to a second more. Beside a kubelet that has often been restarted, it waits for three seconds at most.
 */
export const FOLLOW = String.raw`dir=$1
[ -e "$dir/record.json" ] || exit 0
runner=alive
for turn in $(seq 30); do
  [ "$(cat "$dir/record.json")" = "$2" ] || break
  ! flock --shared --wait 1 "$dir/lock" true || break
  ((turn % 3 != 0)) || (($(${KUBELET_RESTARTS}) + 0 < ${KUBELET_FAILURES})) || break
done
! flock --shared --nonblock "$dir/lock" true || runner=ended
record=$(cat "$dir/record.json")
printf '%s %s\n%s\n' "$runner" "$(${KUBELET_RESTARTS})" "$record"
step=$(sed -n 's/.*"step":\([0-9]*\).*/\1/p' <<<"$record")
tail -n 200 "$dir/output/$step" 2>/dev/null | tail -c 65536
`;

/**
 * When a control-plane node comes back under another address, the image's entrypoint deletes the API server's
 * certificate and makes a new one from this file. Without the file, the node would be left with none.
 */
export const KEEP_CLUSTER_CONFIGURATION = String.raw`[ -e /etc/kubernetes/pki/apiserver.crt ] && [ ! -e /kind/kubeadm.conf ] || exit 0
until kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 5s --namespace kube-system \
  get configmap kubeadm-config --output 'jsonpath={.data.ClusterConfiguration}' >/kind/kubeadm.new; do sleep 1; done
mv /kind/kubeadm.new /kind/kubeadm.conf
`;

/**
 * A published node image has containerd's pause image and not kubeadm's, which for a control plane pulls its own and
 * never uses it. So the one gets the other's name too. If that fails, kubeadm pulls.
 */
export const NAME_PAUSE_IMAGE = String.raw`(
  wanted=$(kubeadm config images list --kubernetes-version "$(cat /kind/version)" | grep /pause:) &&
    held=$(ctr --namespace k8s.io images list --quiet | grep '^registry\.k8s\.io/pause:') &&
    ! echo "$held" | grep -qxF "$wanted" &&
    ctr --namespace k8s.io images tag "$(echo "$held" | head -n 1)" "$wanted"
) >/dev/null 2>&1 || true`;

/**
 * The kubelet of a joining control plane talks to its own API server, which it has yet to start. By the time that one
 * answers, it waits up to ten seconds between tries, for its certificate and then for its Node. So it is restarted,
 * unless it has the certificate by then. This goes on in the background for as long as the run in `$dir` does.
 */
export const RESTART_JOINING_KUBELET = String.raw`(
  while grep -q '"running"' "$dir/record.json" && [ ! -e /var/lib/kubelet/pki/kubelet-client-current.pem ]; do
    endpoint=$(sed -n 's/.*advertise-address.endpoint: //p' /etc/kubernetes/manifests/kube-apiserver.yaml | tr -d \'\")
    [ -n "$endpoint" ] && curl --silent --fail --insecure --globoff --noproxy '*' --max-time 1 "https://$endpoint/readyz" &&
      exec systemctl try-restart kubelet
    sleep 0.25
  done
) >/dev/null 2>&1 &`;
