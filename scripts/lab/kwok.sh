# shellcheck shell=bash
# kwok, which the benchmark of simulated Nodes runs beside capd.

KWOK=sigs.k8s.io/kwok@v0.8.0

build_kwok() (
  local stages
  from_module "$KWOK" -o "$EXTRAS/bin/" "${KWOK%@*}/cmd/kwok"
  use_go && cd /
  stages=$(module_directory "$KWOK")/kustomize/stage/node
  { kubectl kustomize "$stages/fast"; echo ---; kubectl kustomize "$stages/heartbeat-with-lease"; } >"$EXTRAS/kwok-stages.yaml"
)
