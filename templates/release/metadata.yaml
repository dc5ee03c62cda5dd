# Every series that was ever released stays listed: `clusterctl upgrade` looks up the installed one here.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - { major: 0, minor: 1, contract: v1beta2 }
