# A cluster whose workers are a MachinePool.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
  namespace: "${NAMESPACE}"
spec:
  topology:
    classRef:
      name: quick-start
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machinePools:
        - name: mp-0
          class: default-worker
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: podSecurityStandard
        value:
          enabled: ${POD_SECURITY_STANDARD_ENABLED:=true}
  clusterNetwork:
    serviceDomain: ${SERVICE_DOMAIN:=cluster.local}
    pods:
      cidrBlocks: ${POD_CIDR:=["192.168.0.0/16"]}
    services:
      cidrBlocks: ${SERVICE_CIDR:=["10.128.0.0/12"]}
