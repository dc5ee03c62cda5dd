# Upstream's v1beta1 class takes its variables and patches from a Runtime Extension. This gives it inline ones.
resources:
  - ../clusterclass-quick-start-runtimesdk-v1beta1.yaml
patches:
  - target: { kind: ClusterClass }
    patch: |
      - op: add
        path: /spec/variables
        value:
          - { name: imageRepository, required: true, schema: { openAPIV3Schema: { type: string } } }
          - { name: kubeadmControlPlaneMaxSurge, required: true, schema: { openAPIV3Schema: { type: string } } }
      - op: replace
        path: /spec/patches
        value:
          - name: images
            definitions:
              - selector:
                  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
                  kind: DevClusterTemplate
                  matchResources: { infrastructureCluster: true }
                jsonPatches:
                  - op: add
                    path: /spec/template/spec/backend/docker/loadBalancer
                    valueFrom: { template: "imageRepository: {{ .imageRepository }}" }
              - selector:
                  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
                  kind: DevMachineTemplate
                  matchResources: { controlPlane: true, machineDeploymentClass: { names: [default-worker] } }
                jsonPatches:
                  - op: add
                    path: /spec/template/spec/backend/docker/customImage
                    valueFrom: { template: "{{ .imageRepository }}/node:{{ .builtin.cluster.topology.version }}" }
          - name: surge
            definitions:
              - selector:
                  apiVersion: controlplane.cluster.x-k8s.io/v1beta1
                  kind: KubeadmControlPlaneTemplate
                  matchResources: { controlPlane: true }
                jsonPatches:
                  - op: add
                    path: /spec/template/spec/rolloutStrategy
                    valueFrom: { template: "rollingUpdate: { maxSurge: {{ .kubeadmControlPlaneMaxSurge }} }" }
