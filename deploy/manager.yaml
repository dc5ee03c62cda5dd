# The hand-written part of the components file. The build adds the CRDs, the webhook configurations
# and the provider label, and writes the whole to dist/infrastructure-components.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: capd-system
  labels:
    # The engine's socket is a hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: capd-manager
  namespace: capd-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: capd-manager-role
rules:
  # An annotation notes that a cluster has got its storage.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  # A pool's member is removed through its Machine.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get, list, watch, delete]
  # One that reboots have not cured is handed to its owner.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines/status]
    verbs: [patch]
  # A size that is managed from outside is copied to the MachinePool.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinepools]
    verbs: [list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [dockerclusters, devclusters, dockermachinepools, devmachinepools, dockermachineremediations]
    verbs: [list, watch, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [dockermachines, devmachines]
    verbs: [get, list, watch, patch, create, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [dockermachinetemplates, devmachinetemplates]
    verbs: [list, watch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources:
      - dockerclusters/status
      - dockermachines/status
      - dockermachinetemplates/status
      - dockermachinepools/status
      - dockermachineremediations/status
      - devclusters/status
      - devmachines/status
      - devmachinetemplates/status
      - devmachinepools/status
    verbs: [patch]
  # Templates for HAProxy.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  # Bootstrap data, registry logins, and each cluster's kubeconfig. A new cluster gets that and its CA from us.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create]
  # It owns those two, and says what keys they are to have.
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [get]
  # What an update in place is to apply.
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # Who may read the metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: capd-manager-rolebinding
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: capd-manager-role }
subjects:
  - { kind: ServiceAccount, name: capd-manager, namespace: capd-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: capd-leader-election-role
  namespace: capd-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: capd-leader-election-rolebinding
  namespace: capd-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: capd-leader-election-role }
subjects:
  - { kind: ServiceAccount, name: capd-manager, namespace: capd-system }
---
apiVersion: v1
kind: Service
metadata:
  name: capd-webhook-service
  namespace: capd-system
spec:
  selector:
    cluster.x-k8s.io/provider: infrastructure-docker
  ports:
    - { port: 443, targetPort: webhook-server }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: capd-selfsigned-issuer
  namespace: capd-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: capd-serving-cert
  namespace: capd-system
spec:
  secretName: capd-webhook-service-cert
  issuerRef: { kind: Issuer, name: capd-selfsigned-issuer }
  dnsNames:
    - capd-webhook-service.capd-system.svc
    - capd-webhook-service.capd-system.svc.cluster.local
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: capd-controller-manager
  namespace: capd-system
spec:
  replicas: 1
  selector:
    matchLabels: &pod
      cluster.x-k8s.io/provider: infrastructure-docker
      control-plane: controller-manager
  template:
    metadata:
      labels: *pod
    spec:
      serviceAccountName: capd-manager
      terminationGracePeriodSeconds: 10
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
      containers:
        - name: manager
          image: ${CAPD_IMAGE}
          command: [node, /capd/manager.mjs]
          args:
            - --leader-elect
            - --diagnostics-address=${CAPI_DIAGNOSTICS_ADDRESS:=:8443}
            - --insecure-diagnostics=${CAPI_INSECURE_DIAGNOSTICS:=false}
            - --feature-gates=ClusterTopology=${CLUSTER_TOPOLOGY:=false}
            - --network=${CAPD_NETWORK:=kind}
            - --pod-network=${CAPD_POD_NETWORK:=none}
            - --plane=${CAPD_PLANE:=}
            - --publish-address=${CAPD_PUBLISH_ADDRESS:=127.0.0.1}
            - --runtime=${CAPD_RUNTIME:=docker}
            - --socket=${CAPD_DOCKER_HOST:=/var/run/docker.sock}
          ports:
            - { name: webhook-server, containerPort: 9443 }
            - { name: healthz, containerPort: 9440 }
            - { name: metrics, containerPort: 8443 }
          livenessProbe:
            httpGet: { path: /healthz, port: healthz }
          readinessProbe:
            httpGet: { path: /readyz, port: healthz }
          securityContext:
            # Opening the engine's socket takes root, and no SELinux confinement.
            runAsUser: 0
            seLinuxOptions: { type: spc_t }
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: cert, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true }
            - { name: engine, mountPath: /var/run/docker.sock }
      volumes:
        - name: cert
          secret: { secretName: capd-webhook-service-cert }
        - name: engine
          hostPath:
            path: ${CAPD_SOCKET_PATH:=/var/run/docker.sock}
