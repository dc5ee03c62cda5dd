# The class behind `capd up`. Templates cannot change, and a new one would roll every machine made from
# it, so a release that needs other content adds a class with the next number. What one cluster asks for
# comes in as variables.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerClusterTemplate
metadata:
  name: capd-v1
spec:
  template:
    spec:
      controlPlaneEndpoint:
        port: 6443
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DockerMachineTemplate
metadata:
  name: capd-v1
spec:
  template:
    spec:
      bootstrapTimeout: 5m
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: capd-v1
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            # For kubeconfigs that other tools, such as kind, point at the published port.
            certSANs: [localhost, 127.0.0.1]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: capd-v1
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          criSocket: unix:///var/run/containerd/containerd.sock
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: capd-v1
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
    - name: cluster
      required: false
      schema:
        openAPIV3Schema:
          description: The whole spec of the DockerCluster.
          type: object
          x-kubernetes-preserve-unknown-fields: true
    - name: machine
      required: false
      schema:
        openAPIV3Schema:
          description: The whole spec of each DockerMachine. Give it as an override for the control plane or a group.
          type: object
          x-kubernetes-preserve-unknown-fields: true
    - name: kubeadm
      required: false
      schema:
        openAPIV3Schema:
          description: The whole spec of each KubeadmConfig. Give it as an override too.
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
    - name: machine
      enabledIf: "{{ if .machine }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: DockerMachineTemplate
            matchResources:
              controlPlane: true
              machineDeploymentClass: { names: [worker] }
          jsonPatches:
            - { op: replace, path: /spec/template/spec, valueFrom: { variable: machine } }
    - name: kubeadm
      enabledIf: "{{ if .kubeadm }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources: { controlPlane: true }
          jsonPatches:
            - { op: replace, path: /spec/template/spec/kubeadmConfigSpec, valueFrom: { variable: kubeadm } }
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            matchResources:
              machineDeploymentClass: { names: [worker] }
          jsonPatches:
            - { op: replace, path: /spec/template/spec, valueFrom: { variable: kubeadm } }
