# shellcheck shell=bash
# Gateway API's CRDs, its conformance suite, and the server that the suite's Pods run.

GATEWAY_API=v1.6.3
ECHO_IMAGE=registry.k8s.io/gateway-api/echo-basic:v1.5.1

build_gateway_api() (
  local module=sigs.k8s.io/gateway-api work source image
  use_go && work=$(mktemp -d) && cd "$work"
  printf 'module lab\ngo 1.26.0\nrequire %s %s\nreplace %s => %s %s\n' \
    "$module/conformance" "$GATEWAY_API" "$module" "$module" "$GATEWAY_API" >go.mod
  go test -mod=mod -c -o "$EXTRAS/bin/gateway-conformance" "$module/conformance"
  go build -mod=mod -o echo-basic "$module/conformance/echo-basic"

  # Where `capd up --gateway-api` looks for the release's file.
  mkdir -p "$LAB/components/$GATEWAY_API"
  awk 'FNR == 1 { print "---" } 1' "$(module_directory "$module")"/config/crd/standard/*.yaml \
    >"$LAB/components/$GATEWAY_API/standard-install.yaml"
  source=$(module_directory "$module/conformance")
  scratch_image "$ECHO_IMAGE" 'ENTRYPOINT ["echo-basic"]' echo-basic
  grep -rho "${ECHO_IMAGE%:*}:[^ ]*" "$source/base" "$source/tests" | sort -u >"$EXTRAS/gateway-images"
  while read -r image; do docker tag "$ECHO_IMAGE" "$image"; done <"$EXTRAS/gateway-images"
  image=$(grep -o 'registry.k8s.io/coredns/.*' "$source/base/manifests.yaml")
  scratch_image "$image" 'ENTRYPOINT ["coredns"]' "$LAB/bin/coredns" && echo "$image" >>"$EXTRAS/gateway-images"
  rm -rf "$work"
)
