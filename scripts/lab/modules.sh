# shellcheck shell=bash
# Programs that no package has in the version that we need, built from their Go modules.

CONTAINERD=github.com/containerd/containerd/v2@v2.3.4
PROVISIONER=github.com/rancher/local-path-provisioner@v0.0.37
MOBY=github.com/moby/moby/v2@v2.0.0-beta.18
MOBY_RELEASE=29.6.0

use_go() {
  if ! command -v go >/dev/null; then
    step go go "fetching Go from conda-forge into $LAB/go" from_conda "$LAB/go" 'go-nocgo>=1.26'
    PATH=$LAB/go/bin:$PATH
  fi
  export CGO_ENABLED=0 GOFLAGS='-trimpath -ldflags=-s -buildvcs=false'
}

# from_module MODULE@VERSION BUILD-ARGUMENT...: `go install` refuses a module that replaces others by directories of its
# repository, so this builds it as a dependency. What Kubernetes keeps under staging/ is published as v0.MINOR.PATCH.
from_module() (
  local manifest
  use_go
  rm -rf "$LAB/module" && mkdir "$LAB/module" && cd "$LAB/module"
  manifest=$(go mod download -json "$1" | sed -n 's/.*"GoMod": "\(.*\)",/\1/p')
  {
    echo "module lab"
    grep -E '^go(debug)? ' "$manifest"
    echo "require ${1/@/ }"
    sed -n "s|^\s*\(\S*\) => ./staging/.*|replace \1 => \1 v0.${1#*@v1.}|p" "$manifest"
  } >go.mod
  go build -mod=mod -gcflags=all=-dwarf=false "${@:2}" 2> >(grep -v '^go: \(downloading\|found\|finding\)' >&2)
  rm -rf "$LAB/module"
)

build_kubernetes() {
  local package flags=-s
  for package in k8s.io/{component-base,client-go/pkg}/version; do
    flags+=" -X $package.gitVersion=v$1 -X $package.gitMajor=1 -X $package.gitMinor=$(minor_of "$1")"
    flags+=" -X $package.gitTreeState=clean"
  done
  from_module "k8s.io/kubernetes@v$1" -ldflags "$flags" -o "$LAB/k8s-$1/bin/" \
    k8s.io/kubernetes/cmd/kube{adm,ctl,let,-apiserver,-controller-manager,-scheduler,-proxy}
}

minor_of() { cut -d. -f2 <<<"$1"; }

# With the etcd that its kubeadm names. conda-forge's Kubernetes ends at 1.34, and Debian's etcd at 3.5.
install_kubernetes() {
  local home=$LAB/k8s-$1 etcd
  if [ "$(minor_of "$1")" -le 34 ]; then
    step "kubernetes-$1" "$1" "fetching Kubernetes $1 from conda-forge into $home" \
      from_conda "$home" "kubernetes-server=$1" "kubernetes-client=$1"
  else
    step "kubernetes-$1" "$1" "building Kubernetes $1 into $home (about 8 minutes)" build_kubernetes "$1"
  fi
  etcd=$(kubeadm_images "$1" | sed -n 's|.*/etcd:\([0-9.]*\).*|\1|p')
  if [[ $etcd = 3.5.* ]]; then
    ln -sf "$TOOLS/usr/bin/etcd" "$home/bin/etcd"
  else
    step "etcd-$1" "$etcd" "building etcd $etcd into $home" \
      from_module "go.etcd.io/etcd/server/v3@v$etcd" -o "$home/bin/etcd" go.etcd.io/etcd/server/v3
  fi
}

install_containerd() {
  step containerd "$CONTAINERD" "building containerd ${CONTAINERD#*@} into $LAB/containerd (about 3 minutes)" \
    from_module "$CONTAINERD" -tags no_btrfs,no_zfs,no_devmapper -o "$LAB/containerd/" \
    "${CONTAINERD%@*}"/cmd/{containerd,containerd-shim-runc-v2,ctr}
}

install_provisioner() {
  step provisioner "$PROVISIONER" "building the storage provisioner into $LAB/bin (about 2 minutes)" \
    from_module "$PROVISIONER" -o "$LAB/bin/" "${PROVISIONER%@*}"
}

install_current_docker() {
  install_containerd
  # It gives containers a time namespace, which Debian's runc does not know.
  step runc 1.4 "fetching runc from conda-forge into $LAB/runc" from_conda "$LAB/runc" runc=1.4
  step moby "$MOBY $MOBY_RELEASE" "building Docker $MOBY_RELEASE into $LAB/moby (about 5 minutes)" \
    from_module "$MOBY" -ldflags "-s -X ${MOBY%@*}/dockerversion.Version=$MOBY_RELEASE" \
    -tags exclude_graphdriver_btrfs,exclude_graphdriver_zfs -o "$LAB/moby/" \
    "${MOBY%@*}"/cmd/{dockerd,docker-proxy}
}
