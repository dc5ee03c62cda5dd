# What differs from e2e/config/docker.yaml in Cluster API's test module. CONTRIBUTING.md gives the reasons.
variables:
  KUBERNETES_VERSION: v1.37.0
  KUBERNETES_VERSION_CHAINED_UPGRADE_FROM: v1.35.8
  # The test extension leads a chained upgrade through this very patch version.
  KUBERNETES_VERSION_UPGRADE_FROM: v1.36.4
  KUBERNETES_VERSION_UPGRADE_TO: v1.37.0
  ETCD_VERSION_UPGRADE_TO: ""
  COREDNS_VERSION_UPGRADE_TO: ""
  DOCKER_PRELOAD_IMAGES: "[]"
  CAPD_POD_NETWORK: builtin
  # What the Pods of the node drain spec run.
  PAUSE_IMAGE: registry.k8s.io/pause:3.10.1

# The time between two looks at anything that a spec waits for. Checks that something stays as it is keep upstream's.
poll: 2s
