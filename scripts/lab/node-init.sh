#!/bin/sh
# /sbin/init of the lab's node image. It takes the kernel settings that are the whole machine's out of the node's
# reach, then starts systemd.
set -eu
for path in /proc/sys/kernel /proc/sys/vm /proc/sys/fs /proc/sysrq-trigger /proc/irq /proc/bus; do
  [ ! -e $path ] || mount --bind -o ro $path $path
done
# The kubelet insists on writing these (it turns any oops into a panic), so it is given copies.
for key in kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes \
  vm/overcommit_memory vm/panic_on_oom; do
  copy=$(mktemp -p /run)
  cat /proc/sys/$key >"$copy"
  mount --bind "$copy" /proc/sys/$key
done
exec /lib/systemd/systemd "$@"
