# Up to Kubernetes 1.35, KubeadmControlPlane replaces a Machine that was made without this feature gate.
resources:
  - ../../cluster-template-kcp-adoption/step1
patches:
  - target: { kind: KubeadmConfig }
    patch: |
      - { op: add, path: /spec/clusterConfiguration/featureGates, value: { ControlPlaneKubeletLocalMode: true } }
