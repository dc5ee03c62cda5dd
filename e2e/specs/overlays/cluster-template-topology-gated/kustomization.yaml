resources:
  - ../cluster-template-topology
patches:
  - target: { kind: Cluster }
    patch: |
      - { op: replace, path: /spec/topology/classRef/name, value: quick-start-gated }
