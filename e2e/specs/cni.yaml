# The templates install a pod network from this file. The nodes have capd's built-in one, so it does nothing.
apiVersion: v1
kind: ConfigMap
metadata:
  name: no-cni
  namespace: kube-system
