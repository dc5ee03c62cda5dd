# Real nodes for a spec that upstream runs in memory. No Machine may surge, so each is updated where it stands.
resources:
  - ../cluster-template-upgrades-runtimesdk
patches:
  - target: { kind: Cluster }
    patch: |
      - { op: remove, path: /spec/topology/workers/machinePools }
      - { op: replace, path: /spec/topology/variables/0, value: { name: kubeadmControlPlaneMaxSurge, value: "0" } }
      - op: add
        path: /spec/topology/workers/machineDeployments/0/rollout
        value: { strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } } }
