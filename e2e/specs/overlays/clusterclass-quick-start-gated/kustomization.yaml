# Up to Kubernetes 1.35, KubeadmControlPlane replaces a Machine that was made without this feature gate.
resources:
  - ../clusterclass-quick-start.yaml
patches:
  - target: { kind: ClusterClass }
    patch: |
      - { op: replace, path: /metadata/name, value: quick-start-gated }
  - target: { kind: KubeadmControlPlaneTemplate }
    patch: |
      - op: add
        path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/featureGates
        value: { ControlPlaneKubeletLocalMode: true }
