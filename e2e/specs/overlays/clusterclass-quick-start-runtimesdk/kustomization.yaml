# Upstream's extension names node images by digest, which no stand-in has. A last patch takes those names out.
resources:
  - ../clusterclass-quick-start-runtimesdk.yaml
patches:
  - target: { kind: ClusterClass }
    patch: |
      - op: add
        path: /spec/patches/-
        value:
          name: defaultImages
          definitions:
            - selector:
                apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
                kind: DevMachineTemplate
                matchResources: { controlPlane: true, machineDeploymentClass: { names: [default-worker] } }
              jsonPatches: [{ op: remove, path: /spec/template/spec/backend/docker/customImage }]
            - selector:
                apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
                kind: DevMachinePoolTemplate
                matchResources: { machinePoolClass: { names: [default-worker] } }
              jsonPatches: [{ op: remove, path: /spec/template/spec/backend/docker/customImage }]
