# shellcheck shell=bash
# A stand-in for the load balancer's image. The published one holds the same package: Debian 11's HAProxy 2.2.

HAPROXY=kindest/haproxy:v20230606-42a2262b

# As there: no shell, three helpers, and a first configuration that listens but has no backend.
haproxy_image() (
  local libraries=usr/lib/x86_64-linux-gnu
  unpack_debian bullseye "$WORK/haproxy" haproxy libssl1.1 liblua5.3-0
  cd "$WORK/haproxy"
  mkdir -p root/usr/local/etc/haproxy && cp -a --parents "$libraries" root
  printf 'global\n maxconn 100000\nfrontend idle\n bind :6443\n timeout client 1s\n' >root/usr/local/etc/haproxy/haproxy.cfg
  LD_LIBRARY_PATH=$libraries EXTRA=$PWD/root \
    scratch_image "$HAPROXY" 'ENTRYPOINT ["haproxy","-W","-db","-f","/usr/local/etc/haproxy/haproxy.cfg"]' \
    usr/sbin/haproxy /bin/{cp,mkdir,kill}
)
