# shellcheck shell=bash
# A stand-in for the database of examples/testing, from Debian's build of the same program.

REDIS=redis:7

# The packages are only unpacked: installing them would start a server on this machine.
redis_image() (
  local work libraries=usr/lib/x86_64-linux-gnu
  work=$(mktemp -d) && cd "$work"
  apt-get -qq -o APT::Sandbox::User=root download redis-tools libatomic1 libjemalloc2 liblzf1
  for package in ./*.deb; do dpkg-deb -x "$package" .; done
  mkdir root && cp -a --parents "$libraries" root
  # One program is both the server and this tool, and goes by its name.
  mv usr/bin/redis-check-rdb redis-server
  # With a relative path, ldd finds what these libraries need in turn, and they are not copied a second time.
  LD_LIBRARY_PATH=$libraries EXTRA=$work/root \
    scratch_image "$REDIS" 'CMD ["redis-server","--protected-mode","no"]' redis-server usr/bin/redis-cli
  rm -rf "$work"
)
