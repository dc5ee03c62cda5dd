# shellcheck shell=bash
# The lab's programs. Only Debian's packages change the machine itself; the rest goes under $LAB.

PACKAGES=(runc containernetworking-plugins catatonit debootstrap iptables iproute2)

mirror() { apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' | sed -n 1p; }

install_all() {
  grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release && [ "$(uname -m)" = x86_64 ] ||
    fail "this needs Debian 12 on x86-64. Anywhere else, install Docker: https://docs.docker.com/get-docker/"
  mkdir -p "$LAB"
  # What is built here runs as root, and anyone may make a directory under /var/tmp.
  [ -O "$LAB" ] && [ ! -L "$LAB" ] || fail "$LAB is not root's own directory. Remove it, or set CAPD_LAB to another."
  install_packages "${PACKAGES[@]}"
  step engine trixie "unpacking Docker, containerd and etcd from Debian 13 into $TOOLS" unpack_engine
  install_kubernetes "$DEFAULT_VERSION"
  step actionlint 1.7.12 "fetching actionlint from conda-forge into $LAB/actionlint" \
    from_conda "$LAB/actionlint" actionlint=1.7.12
  step programs "$(fingerprint "$HERE"/go/go.{mod,sum} "$HERE"/go/*/main.go "$HERE/install.sh")" \
    "building Cluster API, clusterctl, kind, CoreDNS and crictl from Go modules into $LAB/bin (about 7 minutes)" \
    build_programs
}

install_packages() {
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || [ -z "$(mirror)" ] || return 0
  apt-get update -qq
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing Debian's packages ${missing[*]}"
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian 12's Docker cannot start a privileged container unless it holds every capability, and its etcd is
# too old for kubeadm. Debian 13's builds of both run on Debian 12; its runc does not.
unpack_engine() { unpack_debian trixie "$TOOLS" docker.io docker-cli containerd etcd-server; }

# unpack_debian RELEASE DIRECTORY PACKAGE...: from another release than the machine's, whose own lists stay as they are.
unpack_debian() {
  local apt=$LAB/apt deb
  rm -rf "$apt"
  mkdir -p "$apt"/{lists/partial,cache/archives/partial,debs} "$2"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(mirror) $1 main" >"$apt/list"
  local options=(-qq -o Dir::Etc::sourcelist="$apt/list" -o Dir::Etc::sourceparts=/dev/null
    -o Dir::State::lists="$apt/lists" -o Dir::Cache="$apt/cache" -o Dir::State::status=/dev/null
    -o APT::Sandbox::User=root)
  apt-get "${options[@]}" update
  (cd "$apt/debs" && apt-get "${options[@]}" download "${@:3}")
  for deb in "$apt"/debs/*.deb; do dpkg-deb -x "$deb" "$2"; done
  rm -rf "$apt"
}

# from_conda DIRECTORY PACKAGE...
from_conda() {
  command -v micromamba >/dev/null ||
    fail "micromamba is missing. Install it (https://mamba.readthedocs.io/), then run this again."
  rm -rf "$1"
  micromamba create -y -q -p "$1" -c conda-forge "${@:2}" >/dev/null
}

module_directory() { go list -m -f '{{.Dir}}' "$1"; }

build_programs() (
  use_go && cd "$HERE/go"
  local capi=sigs.k8s.io/cluster-api source provider name package image
  go mod download
  source=$(module_directory $capi)
  rm -rf "$LAB"/{components,upstream,kind-files}
  mkdir -p "$LAB"/{bin,components,upstream}
  for provider in "${PROVIDERS[@]}"; do
    read -r name package image <<<"$provider"
    go build -o "$LAB/bin/capi-$name" "$capi/$package"
    kubectl kustomize "$source/$package/config/default" 2>/dev/null |
      sed -E "s|image: gcr.io/k8s-staging-cluster-api/.*|image: $image|; s|imagePullPolicy: Always|imagePullPolicy: IfNotPresent|" \
        >"$LAB/components/$name-components.yaml"
  done
  cp --no-preserve=mode "$source/metadata.yaml" "$LAB/components/"
  # Upstream's manifests and schemas are inputs of our tests, and kind's files go into the node image.
  cp -r --no-preserve=mode "$(module_directory $capi/test)"/infrastructure/docker/{examples,templates,config/crd/bases} "$LAB/upstream/"
  cp -r --no-preserve=mode "$(module_directory sigs.k8s.io/kind)/images/base/files" "$LAB/kind-files"
  cp --no-preserve=mode "$(module_directory sigs.k8s.io/kind)/pkg/build/nodeimage/const_storage.go" "$LAB/kind-storage.go"
  go build -o "$LAB/bin/" "$capi/cmd/clusterctl" ./coredns sigs.k8s.io/kind
  GOBIN=$LAB/bin go install sigs.k8s.io/cri-tools/cmd/crictl@v1.34.0
)
