# The class behind `capd up --management`: capd-v1's templates, with the engine's socket and the providers' images
# in every node. As in capd-v1, what a machine is made from never changes.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: capd-management-v1
spec:
  infrastructure:
    naming:
      template: "{{ .cluster.name }}"
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DockerClusterTemplate
      name: capd-v1
  controlPlane:
    naming:
      template: "{{ .cluster.name }}-control-plane"
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: capd-v1
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: DockerMachineTemplate
        name: capd-v1
  workers:
    machineDeployments:
      - class: worker
        naming:
          template: "{{ .cluster.name }}-{{ .machineDeployment.topologyName }}"
        metadata:
          annotations:
            # Workers boot while the control plane comes up. They still join only once it answers.
            machineset.cluster.x-k8s.io/skip-preflight-checks: ControlPlaneIsStable
        bootstrap:
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: capd-v1
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: DockerMachineTemplate
            name: capd-v1
  variables:
    - name: engineSocket
      required: true
      schema:
        openAPIV3Schema:
          description: The path of the engine's socket, on the engine's host.
          type: string
    - name: providerImages
      required: true
      schema:
        openAPIV3Schema:
          description: The images of each provider that runs in the cluster, by its name.
          type: object
          additionalProperties:
            type: array
            items: { type: string }
    - name: cluster
      required: false
      schema:
        openAPIV3Schema:
          description: The whole spec of the DockerCluster.
          type: object
          x-kubernetes-preserve-unknown-fields: true
  patches:
    - name: cluster
      enabledIf: "{{ if .cluster }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: DockerClusterTemplate
            matchResources: { infrastructureCluster: true }
          jsonPatches:
            - { op: replace, path: /spec/template/spec, valueFrom: { variable: cluster } }
    - name: providers
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: DockerMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass: { names: [worker] }
          jsonPatches:
            - op: add
              path: /spec/template/spec/extraMounts
              valueFrom:
                template: "[{ hostPath: {{ toJson .engineSocket }}, containerPath: /var/run/docker.sock }]"
            - op: add
              path: /spec/template/spec/preLoadImages
              valueFrom:
                template: |
                  {{- $all := list }}
                  {{- range .providerImages }}{{ $all = concat $all . }}{{ end }}
                  {{- toJson (uniq $all) }}
