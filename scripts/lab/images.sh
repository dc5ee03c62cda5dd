# shellcheck shell=bash
# Stand-ins for the published images, under the same names, so that capd needs no special case for the lab.

NODE_JS=node:24-bookworm-slim
WORK=$LAB/work

# scratch_image TAG CHANGE PROGRAM...: the programs, the libraries they link, and the tree in $EXTRA.
scratch_image() {
  local tag=$1 change=$2 root library; shift 2
  root=$(mktemp -d); chmod 755 "$root"
  mkdir -p "$root"/{usr/local/bin,etc,run,var} && mkdir -m 1777 "$root/tmp" && ln -s /run "$root/var/run"
  cp "$@" "$root/usr/local/bin/"
  # Kubernetes' programs need the loader even though ldd calls them statically linked.
  for library in /lib64/ld-linux-x86-64.so.2 $(ldd "$@" 2>/dev/null | grep -o '\s/[^ ]*' | sort -u); do cp -L --parents "$library" "$root"; done
  [ -z "${EXTRA:-}" ] || cp -a --remove-destination "$EXTRA/." "$root"
  tar -C "$root" -c . | docker import -c 'ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin' -c "$change" - "$tag" >/dev/null
  rm -rf "$root"
}

# Debian with the entrypoint, units and configuration of the published node image, from kind's Go module.
base_root() {
  local root=$LAB/base
  rm -rf "$root"
  debootstrap --variant=minbase \
    --include=systemd,runc,iptables,nftables,iproute2,ethtool,conntrack,kmod,procps,curl,jq,ca-certificates \
    bookworm "$root" "$(mirror)" >"$LAB/debootstrap.log"
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,man,locale} \
    "$root"/etc/systemd/system/*.wants/* "$root"/lib/systemd/system/{multi-user,local-fs,basic}.target.wants/* \
    "$root"/lib/systemd/system/sysinit.target.wants/systemd-tmpfiles-setup.service \
    "$root"/usr/lib/sysctl.d/*  # those settings are the host kernel's, not the node's
  cp -r --no-preserve=mode "$LAB/kind-files/." "$root"
  chmod +x "$root"/usr/local/bin/* "$root"/kind/bin/*
  mkdir -p "$root"/{etc/kubernetes/manifests,etc/cni/net.d,opt/cni/bin,kind/manifests}
  cp "$LAB"/containerd/* "$LAB/bin/crictl" "$root/usr/local/bin/"
  cp /usr/lib/cni/{ptp,host-local,portmap,loopback} "$root/opt/cni/bin/"
  storage_manifest >"$root/kind/manifests/default-storage.yaml"
  install "$HERE/node-init.sh" "$root/sbin/init"
  echo 'ReadKMsg=no' >>"$root/etc/systemd/journald.conf"
  "$LAB/containerd/ctr" oci spec | chroot "$root" jq 'del(.process.rlimits)' >"$root/etc/containerd/cri-base.json"

  # The machine may not allow a lower OOM score.
  sed -i 's/restrict_oom_score_adj = false/restrict_oom_score_adj = true/' "$root/etc/containerd/config.toml"
  chroot "$root" systemctl -q enable kubelet containerd undo-mount-hacks
  # These units are for a real machine's consoles, disks and kernel.
  chroot "$root" systemctl -q mask systemd-{binfmt,modules-load,logind}.service getty.target \
    {console-getty,getty-static,getty@,serial-getty@,e2scrub_reap}.service {fstrim,e2scrub_all}.timer
}

kubeadm_images() { "$LAB/k8s-$1/bin/kubeadm" config images list --kubernetes-version "v$1" 2>/dev/null; }

# What an engine needs for the plane and a cluster of the default version.
default_images() {
  printf '%s\n' "kindest/node:v$DEFAULT_VERSION" "$HAPROXY" "$NODE_JS" "${PROVIDERS[@]##* }"
  kubeadm_images "$DEFAULT_VERSION" | grep -E 'etcd|pause|apiserver|controller-manager'
}

pause_image() { scratch_image "$1" 'ENTRYPOINT ["catatonit","-P"]' /usr/bin/catatonit; }

kubernetes_images() {
  local bin=$LAB/k8s-$1/bin proxy=$WORK/proxy-$1 tool image
  mkdir -p "$proxy"/usr/{sbin,lib/x86_64-linux-gnu}
  cp -a /usr/lib/x86_64-linux-gnu/xtables "$proxy/usr/lib/x86_64-linux-gnu/"
  cp -L --parents /lib/x86_64-linux-gnu/libm.so.6 "$proxy"
  for tool in {iptables,ip6tables}{,-save,-restore}; do ln -s /usr/local/bin/xtables-nft-multi "$proxy/usr/sbin/$tool"; done
  for image in $(kubeadm_images "$1"); do
    # The published kube-* images have an entrypoint, so a caller that does not replace it fails here too.
    case $image in
      */pause:*) pause_image "$image" ;;
      */etcd:*) scratch_image "$image" 'CMD ["etcd"]' "$bin/etcd" ;;
      */coredns:*) scratch_image "$image" 'ENTRYPOINT ["coredns"]' "$LAB/bin/coredns" ;;
      */kube-proxy:*) EXTRA=$proxy scratch_image "$image" 'ENTRYPOINT ["/go-runner"]' "$bin/kube-proxy" /usr/sbin/xtables-nft-multi ;;
      *) scratch_image "$image" 'ENTRYPOINT ["/go-runner"]' "$bin/$(basename "${image%:*}")" ;;
    esac
  done
}

# node_image VERSION IMAGE...: the base plus the node programs, with those images already in its containerd.
node_image() {
  local version=$1 root=$WORK/node-$1; shift
  mkdir -p "$root"/{usr/bin,kind}
  cp "$LAB/k8s-$version"/bin/{kubeadm,kubelet,kubectl} "$root/usr/bin/"
  echo "v$version" >"$root/kind/version"
  cp -aln "$LAB/base/." "$root/"
  tar -C "$root" -c . | docker import -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin' - capd-lab/base >/dev/null
  docker rm -f capd-lab-build >/dev/null 2>&1
  docker save "$@" | docker run --pull never -i --name capd-lab-build --privileged capd-lab/base sh -c \
    'containerd </dev/null >/dev/null 2>&1 & until ctr version >/dev/null 2>&1; do sleep 0.1; done
     ctr -n k8s.io images import --no-unpack - >/dev/null && kill $! && wait'
  docker commit -c 'ENTRYPOINT ["/usr/local/bin/entrypoint","/sbin/init"]' -c 'CMD []' -c 'ENV container=docker' \
    -c 'STOPSIGNAL SIGRTMIN+3' capd-lab-build "kindest/node:v$version" >/dev/null
  docker rm capd-lab-build >/dev/null
}

support_images() {
  local provider name image
  haproxy_image
  # Native add-ons, such as Jest's resolver, link it, and Node does not.
  mkdir -p "$WORK/node" && cp -L --parents /lib/x86_64-linux-gnu/librt.so.1 "$WORK/node"
  EXTRA=$WORK/node scratch_image "$NODE_JS" 'CMD ["node"]' "$(node -p process.execPath)" \
    /bin/{sh,bash,cat,chmod,cp,echo,false,findmnt,ls,mkdir,mkfifo,mount,nsenter,printenv,script,sed,setpriv,sleep,tar,umount,unshare}
  # Like the published controllers: one program at /manager, run by an unprivileged user.
  for provider in "${PROVIDERS[@]}"; do
    read -r name _ image <<<"$provider"
    tar -C "$LAB/bin" -c "capi-$name" --transform 's/.*/manager/' |
      docker import -c 'USER 65532' -c 'ENTRYPOINT ["/manager"]' - "$image" >/dev/null
  done
}

# As a published one does, it holds the pause image of its containerd, and not that of its kubeadm.
version_images() {
  local pause
  pause=$(sed -n 's/^ *sandbox_image = "\(.*\)"/\1/p' "$LAB/base/etc/containerd/config.toml")
  kubernetes_images "$1"
  pause_image "$pause"
  # shellcheck disable=SC2046
  node_image "$1" $(kubeadm_images "$1" | grep -v /pause:) "$pause" $(storage_image_names)
}

# image_step NAME IMAGE MESSAGE COMMAND...: a step that is also missing when IMAGE is.
image_step() {
  local name=$1${CAPD_LAB_DOCKER:+-$CAPD_LAB_DOCKER}
  docker image inspect "$2" >/dev/null 2>&1 || rm -f "$LAB/done/$name"
  step "$name" "$RECIPE" "${@:3}"
}

begin_images() {
  RECIPE=$(fingerprint "$HERE"/{haproxy,images,modules,node-init,registry,storage}.sh "$LAB/done/programs")
  rm -rf "$WORK" && mkdir -p "$WORK"
  image_step images "$HAPROXY" "building the images of HAProxy, Node.js and Cluster API" support_images
  image_step images-registry "$REGISTRY" "building the image of a registry" registry_image
}

# Making a node image takes a privileged container, as running one does. These need none.
build_plane_images() {
  local version RECIPE
  begin_images
  for version in "$DEFAULT_VERSION" "${@#v}"; do
    install_kubernetes "$version"
    image_step "images-plane-$version" "registry.k8s.io/kube-apiserver:v$version" \
      "building the images of a management plane of $version" kubernetes_images "$version"
  done
  rm -rf "$WORK"
}

build_images() {
  local version RECIPE
  begin_images
  install_containerd
  install_provisioner
  image_step images-storage "$(storage_constant Helper)" "building the images of the storage provisioner" storage_images
  step base "$RECIPE" "building the nodes' Debian system (about 1 minute)" base_root
  # The management plane runs the default version, whatever the clusters do.
  for version in $(printf '%s\n' "$DEFAULT_VERSION" "${@#v}" | sort -u); do
    install_kubernetes "$version"
    image_step "images-$version" "kindest/node:v$version" "building the images of Kubernetes $version" \
      version_images "$version"
  done
  rm -rf "$WORK"
}
