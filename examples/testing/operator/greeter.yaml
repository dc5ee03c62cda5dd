apiVersion: v1
kind: ServiceAccount
metadata: { name: greeter }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: greeter }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit }
subjects: [{ kind: ServiceAccount, name: greeter }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: greeter }
spec:
  selector: { matchLabels: { app: greeter } }
  template:
    metadata: { labels: { app: greeter } }
    spec:
      serviceAccountName: greeter
      # By default a Pod stays on a lost node for five minutes.
      tolerations:
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1 }
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 1 }
      containers:
        - name: greeter
          image: node:24-bookworm-slim
          command: [node, /code/greeter.mjs]
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            - { name: NODE_EXTRA_CA_CERTS, value: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt }
          volumeMounts: [{ name: code, mountPath: /code }]
      volumes: [{ name: code, configMap: { name: greeter } }]
