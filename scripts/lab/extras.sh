# shellcheck shell=bash
# What only the long tests need: upstream's provider, the oldest Cluster API that capd supports, cert-manager, sshd,
# Redis, Gateway API, kwok and kind's load balancer.

EXTRAS=$LAB/extras
ALL_EXTRAS=(cert-manager upstream-provider oldest-core ssh redis gateway-api kwok envoy)
UPSTREAM_IMAGE=gcr.io/k8s-staging-cluster-api/capd-manager:v1.14.2
OLDEST_CORE=v1.13.6

# manager_image TAG USER PROGRAM: like the published controllers, one program at /manager.
manager_image() {
  local root
  root=$(mktemp -d); chmod 755 "$root"
  mkdir -m 1777 "$root/tmp" && cp "$3" "$root/manager"
  tar -C "$root" -c . | docker import -c "USER $2" -c 'ENTRYPOINT ["/manager"]' - "$1" >/dev/null
  rm -rf "$root"
}

# components_of DIRECTORY IMAGE
components_of() {
  kubectl kustomize "$1/config/default" 2>/dev/null |
    sed -E "s|image: gcr.io/k8s-staging-cluster-api/.*|image: $2|; s|imagePullPolicy: Always|imagePullPolicy: IfNotPresent|"
}

# Laid out as a clusterctl repository.
build_upstream_provider() (
  local release=$EXTRAS/upstream/infrastructure-docker/${UPSTREAM_IMAGE##*:} source
  use_go && cd "$HERE/go"
  source=$(module_directory sigs.k8s.io/cluster-api/test)/infrastructure/docker
  go build -o "$EXTRAS/bin/upstream-provider" sigs.k8s.io/cluster-api/test/infrastructure/docker
  mkdir -p "$release"
  components_of "$source" "$UPSTREAM_IMAGE" >"$release/infrastructure-components.yaml"
  cp --no-preserve=mode "$source"/templates/*.yaml "$LAB/components/metadata.yaml" "$release/"
  manager_image "$UPSTREAM_IMAGE" 0 "$EXTRAS/bin/upstream-provider"
)

build_oldest_core() (
  local release=$LAB/components/$OLDEST_CORE source provider name package image
  use_go && cd /
  source=$(go mod download -json "sigs.k8s.io/cluster-api@$OLDEST_CORE" | sed -n 's/.*"Dir": "\(.*\)",/\1/p')
  mkdir -p "$release"
  for provider in "${PROVIDERS[@]}"; do
    read -r name package image <<<"$provider"
    image=${image%:*}:$OLDEST_CORE
    # Until v1.14, core was the module's root.
    if [ "$name" = core ]; then package=; else package=/$package; fi
    GOBIN=$EXTRAS/bin/$name go install "sigs.k8s.io/cluster-api$package@$OLDEST_CORE"
    components_of "$source$package" "$image" >"$release/$name-components.yaml"
    manager_image "$image" 65532 "$EXTRAS/bin/$name"/*
  done
  cp --no-preserve=mode "$source/metadata.yaml" "$release/"
)

cert_manager_version() { sed -n 's|.*github.com/cert-manager/cert-manager \(v[0-9.]*\)$|\1|p' "$HERE/cert-manager/go.mod"; }

# The published manifest is its Helm chart, rendered. Our controller and injector serve no probes.
build_cert_manager() (
  local version source role
  version=$(cert_manager_version)
  step helm 4 "fetching Helm from conda-forge into $EXTRAS/helm" from_conda "$EXTRAS/helm" kubernetes-helm=4
  use_go && cd "$HERE/cert-manager"
  go build -o "$EXTRAS/bin/cert-manager" .
  source=$(module_directory github.com/cert-manager/cert-manager)/deploy
  mkdir -p "$EXTRAS/cert-manager/$version"
  {
    cat "$source/manifests/namespace.yaml"
    "$EXTRAS/helm/bin/helm" template cert-manager "$source/charts/cert-manager" --namespace cert-manager \
      --set crds.enabled=true,startupapicheck.enabled=false,livenessProbe.enabled=false \
      --set "image.tag=$version,webhook.image.tag=$version,cainjector.image.tag=$version"
  } >"$EXTRAS/cert-manager/$version/cert-manager.yaml"
  for role in controller webhook cainjector; do
    tar -C "$EXTRAS/bin" -c cert-manager |
      docker import -c 'USER 1000' -c "ENTRYPOINT [\"/cert-manager\",\"$role\"]" - \
        "quay.io/jetstack/cert-manager-$role:$version" >/dev/null
  done
)

build_extras() {
  local extra RECIPE
  require_docker
  # Building the programs again empties the directory of components.
  RECIPE=$(fingerprint "$HERE/extras.sh" "$HERE"/cert-manager/* "$LAB/done/programs")
  [ $# -gt 0 ] || set -- "${ALL_EXTRAS[@]}"
  for extra in "$@"; do
    case $extra in
      cert-manager)
        image_step "$extra" "quay.io/jetstack/cert-manager-cainjector:$(cert_manager_version)" \
          "building cert-manager from its Go module (about 2 minutes)" build_cert_manager ;;
      upstream-provider)
        image_step "$extra" "$UPSTREAM_IMAGE" "building Cluster API's own Docker provider (about 1 minute)" \
          build_upstream_provider ;;
      oldest-core)
        image_step "$extra" "registry.k8s.io/cluster-api/kubeadm-control-plane-controller:$OLDEST_CORE" \
          "building Cluster API $OLDEST_CORE (about 5 minutes)" build_oldest_core ;;
      ssh) step ssh "$(fingerprint "$HERE/remote.sh")" "unpacking OpenSSH into $REMOTE/ssh" build_ssh ;;
      redis) RECIPE=$(fingerprint "$HERE/redis.sh") image_step redis "$REDIS" "building the image of Redis" redis_image ;;
      gateway-api)
        RECIPE=$(fingerprint "$HERE/gateway-api.sh" "$LAB/done/programs") image_step "$extra" "$ECHO_IMAGE" \
          "building Gateway API's conformance suite (about 3 minutes)" build_gateway_api ;;
      kwok) step kwok "$KWOK" "building kwok from its Go module (about 3 minutes)" build_kwok ;;
      envoy)
        RECIPE=$(fingerprint "$HERE/envoy.sh") image_step envoy "$ENVOY" "building kind's load balancer" envoy_image ;;
      *) fail "there is no extra named $extra. Choose from: ${ALL_EXTRAS[*]}" ;;
    esac
  done
}
