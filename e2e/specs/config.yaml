# What differs from e2e/config/docker.yaml in Cluster API's test module. CONTRIBUTING.md gives the reasons.
variables:
  KUBERNETES_VERSION: v1.33.4
  KUBERNETES_VERSION_CHAINED_UPGRADE_FROM: v1.31.4
  KUBERNETES_VERSION_UPGRADE_FROM: v1.32.2
  KUBERNETES_VERSION_UPGRADE_TO: v1.33.4
  ETCD_VERSION_UPGRADE_TO: ""
  COREDNS_VERSION_UPGRADE_TO: ""
  DOCKER_PRELOAD_IMAGES: "[]"
  CAPD_POD_NETWORK: builtin
  # What the Pods of the node drain spec run.
  PAUSE_IMAGE: registry.k8s.io/pause:3.10.1

# The time between two looks at anything that a spec waits for. Checks that something stays as it is keep upstream's.
poll: 2s
