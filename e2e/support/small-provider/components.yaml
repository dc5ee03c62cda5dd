apiVersion: v1
kind: Namespace
metadata: { name: small-system }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.infrastructure.cluster.x-k8s.io }
spec:
  group: infrastructure.cluster.x-k8s.io
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: manager, namespace: small-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: small-manager }
rules: [{ apiGroups: [infrastructure.cluster.x-k8s.io], resources: [widgets], verbs: [list, patch] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: small-manager }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: small-manager }
subjects: [{ kind: ServiceAccount, name: manager, namespace: small-system }]
---
apiVersion: v1
kind: Service
metadata: { name: hooks, namespace: small-system }
spec: { ports: [{ port: 443, targetPort: 19443 }] }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: serving, namespace: small-system }
spec: { secretName: serving, dnsNames: [hooks.small-system.svc] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: small }
webhooks:
  - name: widgets.small.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: { service: { name: hooks, namespace: small-system, path: /mutate } }
    rules:
      - apiGroups: [infrastructure.cluster.x-k8s.io]
        apiVersions: [v1alpha1]
        operations: [CREATE]
        resources: [widgets]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: small
  namespace: small-system
  labels: { cluster.x-k8s.io/provider: "${NAME:=infrastructure-small}" }
spec:
  template:
    spec:
      serviceAccountName: manager
      containers:
        - name: manager
          image: localhost/small-provider:dev
          args: [--leader-elect, --home=$(POD_NAMESPACE)]
          env: [{ name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }]
          volumeMounts: [{ name: serving, mountPath: /tmp/k8s-webhook-server/serving-certs }]
      volumes: [{ name: serving, secret: { secretName: serving } }]
