# Real nodes for a spec that upstream runs in memory. It takes a Cluster alone, with no pool.
resources:
  - ../bases/cluster-with-topology.yaml
patches:
  - target: { kind: Cluster }
    patch: |
      - { op: remove, path: /spec/topology/workers/machinePools }
