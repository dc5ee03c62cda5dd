# shellcheck shell=bash
# A stand-in for kind's load balancer, so that the benchmark can time kind with several control planes. No source here
# has Envoy, so it is HAProxy, with the servers that kind writes into Envoy's configuration.

ENVOY=envoyproxy/envoy:v1.36.2

envoy_image() (
  local work container
  work=$(mktemp -d) && cd "$work" && mkdir root
  container=$(docker create "$HAPROXY")
  docker export "$container" | tar -C root -x usr lib && docker rm "$container" >/dev/null
  cat >envoy <<'SCRIPT'
#!/usr/local/bin/bash
until servers=$(sed -nE 's/^ *address: (.+)/server \1 \1:6443/p' /home/envoy/cds.yaml) && [ -n "$servers" ]; do sleep 0.1; done
echo "listen control-plane
bind :6443
timeout connect 1s
timeout client 1h
timeout server 1h
option redispatch
option httpchk GET /healthz
default-server check check-ssl verify none inter 500ms rise 1 fall 2
$servers" >/tmp/haproxy.cfg
exec haproxy -db -n 2000 -f /tmp/haproxy.cfg
SCRIPT
  chmod +x envoy
  EXTRA=$work/root scratch_image "$ENVOY" 'CMD ["envoy"]' envoy /bin/{bash,chmod,mv,sed,sh,sleep}
  rm -rf "$work"
)
