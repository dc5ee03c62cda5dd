# shellcheck shell=bash
# A virtual machine with what the lab's own machine may lack: cgroup v2, systemd, and a user who runs Podman rootless.
# It has no network device and shares no directory, and nodes in it are privileged only on its own kernel.

VM=$LAB/vm
# The rate of the guest's clocks. Slow ones stretch every time limit in it, to suit the emulated processor.
VM_CLOCK=${CAPD_LAB_VM_CLOCK:-0.2}
VM_PACKAGES=linux-image-cloud-amd64,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd,kmod,procps,iproute2,iptables
VM_PACKAGES+=,nftables,ca-certificates,curl,libstdc++6,docker.io,docker-cli,podman,crun,netavark,aardvark-dns,passt,uidmap

# Debian 13 as it is installed, with the settings that Podman's and kind's documentation ask of a rootless user.
build_vm() {
  local root=$VM/root
  rm -rf "$VM" && mkdir -p "$VM"
  unshare --mount debootstrap --variant=minbase --include="$VM_PACKAGES" trixie "$root" "$(mirror)" >"$VM/debootstrap.log"
  rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,man,locale}
  chroot "$root" useradd --create-home --shell /bin/bash lab
  mkdir -p "$root"/{lab,etc/systemd/system/user@.service.d}
  printf '[Service]\nDelegate=yes\n' >"$root/etc/systemd/system/user@.service.d/delegate.conf"
  printf '/dev/vda / ext4 defaults 0 0\n/dev/vdb /lab ext4 ro 0 0\n' >"$root/etc/fstab"
  echo lab >"$root/etc/hostname"
  echo '127.0.0.1 localhost lab' >"$root/etc/hosts"
  echo 'nameserver 192.0.2.1' >"$root/etc/resolv.conf"
  cp "$HERE/vm/lab.service" "$root/etc/systemd/system/"
  chroot "$root" systemctl -q enable lab.service
  # Docker starts only for a command that is to use it.
  chroot "$root" systemctl -q disable docker.service containerd.service
  chroot "$root" systemctl -q mask {apt-daily,apt-daily-upgrade,fstrim,e2scrub_all}.timer
  cp -L "$root/vmlinuz" "$root/initrd.img" "$VM/"
  mkfs.ext4 -q -d "$root" "$VM/system.img" 40G >/dev/null
  rm -rf "$root"
}

# pack_vm_files ENGINE COMMAND...: what the guest has at /lab. An engine loads the images once, and its disk keeps them.
pack_vm_files() {
  local files=$VM/files project image
  project=$(dirname "$(dirname "$HERE")")
  [ -e "$project/dist/cli/main.cjs" ] || fail "capd is not built. Run: npm run build"
  rm -rf "$files" "$files.img" && mkdir -p "$files"/{bin,capd,images}
  cp -r "$project"/{package.json,dist,crds,templates,node_modules} "$files/capd/"
  cp -r "$LAB/components" "$HERE/vm/main.sh" "$files/"
  cp -L "$(node -p process.execPath)" "$(command -v kubectl)" "$files/bin/"
  ln -s ../capd/dist/cli/main.cjs "$files/bin/capd"
  for image in $(default_images); do
    docker save -o "$files/images/$(docker image inspect -f '{{.Id}}' "$image" | fingerprint)" "$image"
  done
  echo "$1" >"$files/engine"
  printf '%q ' "${@:2}" >"$files/command"
  chmod -R a+rX "$files"
  mkfs.ext4 -q -O ^has_journal -d "$files" "$files.img" 8G >/dev/null
  rm -rf "$files"
}

# run_in_vm [--rootless] COMMAND...
run_in_vm() {
  local engine=docker status
  if [ "${1:-}" = --rootless ]; then engine=podman && shift; fi
  [ $# -gt 0 ] || fail "name a command, as in: npm run lab -- vm capd doctor"
  require_docker
  docker image inspect "kindest/node:v$DEFAULT_VERSION" >/dev/null 2>&1 ||
    fail "the lab has no node image. Build it with: npm run lab -- up"
  install_packages qemu-system-x86 e2fsprogs faketime
  step vm "$VM_PACKAGES $(fingerprint "$HERE/vm/lab.service")" "building the virtual machine in $VM (about 3 minutes)" build_vm
  pack_vm_files $engine "$@"
  : >"$VM/status"
  say "booting the virtual machine. Its console goes to $VM/console.log"
  # Emulated vector instructions are slower than the code that programs run without them, so the processor is an old one.
  faketime -m -f "+0 x$VM_CLOCK" \
    qemu-system-x86_64 -machine q35 -accel tcg,thread=multi,tb-size=2048 -cpu Nehalem -smp "$(nproc)" -m 8G \
    -nodefaults -display none -nic none -no-reboot -device virtio-rng -serial "file:$VM/console.log" \
    -kernel "$VM/vmlinuz" -initrd "$VM/initrd.img" -append 'root=/dev/vda rw console=ttyS0 panic=-1 mitigations=off' \
    -drive "file=$VM/system.img,format=raw,if=virtio,cache=unsafe,discard=unmap" \
    -drive "file=$VM/files.img,format=raw,if=virtio,readonly=on" -device virtio-serial \
    -chardev file,id=output,path=/dev/stdout,append=on -device virtserialport,chardev=output,name=output \
    -chardev "file,id=status,path=$VM/status" -device virtserialport,chardev=status,name=status
  rm -f "$VM/files.img"
  status=$(cat "$VM/status")
  [ -n "$status" ] || fail "the virtual machine ended before the command did: see $VM/console.log"
  return "$status"
}
