#!/bin/sh
# confine.sh RESOLV_CONF COMMAND...: runs an engine, in a mount namespace that the caller has made for it, with less
# of the machine in sight. A privileged container is given every device that its engine sees.
set -eu
mount --make-rslave /
mount --bind "$1" /etc/resolv.conf
shift
mount -t tmpfs run /run

dev=/run/dev
mkdir $dev && mount -t tmpfs -o mode=755 dev $dev
mkdir -m 1777 $dev/shm && mkdir $dev/pts
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/kmsg /dev/fd /dev/std* $dev/
mount -t devpts -o newinstance,ptmxmode=666 devpts $dev/pts && ln -s pts/ptmx $dev/ptmx
mount --move $dev /dev && rmdir $dev

for path in /proc/sys/kernel /proc/sys/vm /proc/sys/fs; do mount --bind -o ro $path $path; done
mount --make-rshared /
exec "$@"
