# The class of both flavors. Its variables, worker classes and failure domains have the names that Clusters
# written for upstream's class use. It needs no patch for the node image, which follows each Machine's version.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevClusterTemplate
metadata:
  name: quick-start
spec:
  template:
    spec:
      backend:
        docker:
          failureDomains:
            - { name: fd1, controlPlane: true }
            - { name: fd2, controlPlane: true }
            - { name: fd3, controlPlane: true }
            - { name: fd4, controlPlane: true }
            - { name: fd5, controlPlane: true }
            - { name: fd6, controlPlane: false }
            - { name: fd7, controlPlane: false }
            - { name: fd8, controlPlane: false }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata:
  name: quick-start
spec:
  template:
    spec:
      backend:
        docker:
          # With the engine's socket, the cluster can run this provider and manage itself.
          extraMounts:
            - { hostPath: /var/run/docker.sock, containerPath: /var/run/docker.sock }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachinePoolTemplate
metadata:
  name: quick-start
spec:
  template:
    spec:
      backend:
        docker: {}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: quick-start
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          apiServer:
            # For kubeconfigs that point at the load balancer's published port.
            certSANs: [localhost, 127.0.0.1, 0.0.0.0, host.docker.internal]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: quick-start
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
  name: quick-start
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: DevClusterTemplate
      name: quick-start
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: quick-start
    machineInfrastructure: &machines
      templateRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: DevMachineTemplate
        name: quick-start
    healthCheck: &health
      checks:
        unhealthyNodeConditions:
          - { type: Ready, status: "False", timeoutSeconds: 300 }
          - { type: Ready, status: Unknown, timeoutSeconds: 300 }
  workers:
    machineDeployments:
      - class: default-worker
        bootstrap: &join
          templateRef:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: KubeadmConfigTemplate
            name: quick-start
        infrastructure: *machines
        healthCheck: *health
    machinePools:
      - class: default-worker
        bootstrap: *join
        infrastructure:
          templateRef:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: DevMachinePoolTemplate
            name: quick-start

  variables:
    - name: imageRepository
      required: false
      schema:
        openAPIV3Schema:
          description: Where kubeadm's images come from. Empty leaves the choice to kubeadm.
          type: string
          default: ""
    - name: etcdImageTag
      required: false
      schema:
        openAPIV3Schema:
          description: Empty leaves etcd's version to kubeadm.
          type: string
          default: ""
    - name: coreDNSImageTag
      required: false
      schema:
        openAPIV3Schema:
          description: Empty leaves CoreDNS's version to kubeadm.
          type: string
          default: ""
    - name: podSecurityStandard
      required: false
      schema:
        openAPIV3Schema:
          description: The Pod Security levels of every namespace but kube-system, unless its labels name others.
          type: object
          properties:
            enabled: { type: boolean, default: true }
            enforce: { type: string, default: baseline, enum: &levels [privileged, baseline, restricted] }
            audit: { type: string, default: restricted, enum: *levels }
            warn: { type: string, default: restricted, enum: *levels }

  patches:
    - name: imageRepository
      enabledIf: "{{ not (empty .imageRepository) }}"
      definitions:
        - selector: &controlPlane
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: KubeadmControlPlaneTemplate
            matchResources: { controlPlane: true }
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/imageRepository
              valueFrom: { variable: imageRepository }
    - name: etcdImageTag
      enabledIf: "{{ not (empty .etcdImageTag) }}"
      definitions:
        - selector: *controlPlane
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/etcd
              valueFrom:
                template: "local: { imageTag: {{ toJson .etcdImageTag }} }"
    - name: coreDNSImageTag
      enabledIf: "{{ not (empty .coreDNSImageTag) }}"
      definitions:
        - selector: *controlPlane
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/dns
              valueFrom:
                template: "imageTag: {{ toJson .coreDNSImageTag }}"
    - name: podSecurityStandard
      enabledIf: "{{ with .podSecurityStandard }}{{ .enabled }}{{ end }}"
      definitions:
        - selector: *controlPlane
          jsonPatches:
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/files
              valueFrom:
                template: |
                  - path: /etc/kubernetes/admission/config.yaml
                    content: |
                      apiVersion: apiserver.config.k8s.io/v1
                      kind: AdmissionConfiguration
                      plugins:
                        - name: PodSecurity
                          configuration:
                            apiVersion: pod-security.admission.config.k8s.io/v1
                            kind: PodSecurityConfiguration
                            defaults: {{ toJson (pick .podSecurityStandard "enforce" "audit" "warn") }}
                            exemptions: { namespaces: [kube-system] }
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer/extraVolumes
              value:
                - name: admission
                  hostPath: /etc/kubernetes/admission
                  mountPath: /etc/kubernetes/admission
                  readOnly: true
            - op: add
              path: /spec/template/spec/kubeadmConfigSpec/clusterConfiguration/apiServer/extraArgs
              value:
                - { name: admission-control-config-file, value: /etc/kubernetes/admission/config.yaml }
