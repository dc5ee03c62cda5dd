# shellcheck shell=bash
# A stand-in for the registry that `capd up --registry` runs, from Debian's build of the same program.

REGISTRY=registry:2

# The package is only unpacked: installing it would start a registry on this machine.
registry_image() (
  mkdir -p "$WORK"/{deb,registry/{etc/docker/registry,var/lib/registry}} && cd "$WORK/deb"
  apt-get -qq -o APT::Sandbox::User=root download docker-registry
  dpkg-deb -x ./*.deb . && mv usr/bin/docker-registry registry
  echo '{version: 0.1, http: {addr: ":5000"}, storage: {filesystem: {rootdirectory: /var/lib/registry}}}' \
    >"$WORK/registry/etc/docker/registry/config.yml"
  EXTRA=$WORK/registry scratch_image "$REGISTRY" 'CMD ["registry","serve","/etc/docker/registry/config.yml"]' registry
)
