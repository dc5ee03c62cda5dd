/** How the plane's three Kubernetes servers are run. `pki` is the directory that holds their files. */

export function etcdFlags(at: { pki: string; data: string; listen: string; peer: string }): string[] {
  return [
    `--data-dir=${at.data}`,
    `--listen-client-urls=https://${at.listen}`,
    `--advertise-client-urls=https://${at.listen}`,
    `--listen-peer-urls=http://${at.peer}`,
    // Pods of every cluster can reach this address.
    "--client-cert-auth",
    `--trusted-ca-file=${at.pki}/ca.crt`,
    `--cert-file=${at.pki}/etcd.crt`,
    `--key-file=${at.pki}/etcd.key`,
    // A lone member holds its election only after this long.
    "--heartbeat-interval=20",
    "--election-timeout=200",
    "--log-level=warn",
  ];
}

export function apiServerFlags(at: { pki: string; etcd: string; address: string; port: number }): string[] {
  return [
    `--secure-port=${at.port}`,
    `--bind-address=${at.address}`,
    `--tls-cert-file=${at.pki}/apiserver.crt`,
    `--tls-private-key-file=${at.pki}/apiserver.key`,
    `--client-ca-file=${at.pki}/ca.crt`,
    `--etcd-servers=https://${at.etcd}`,
    `--etcd-cafile=${at.pki}/ca.crt`,
    `--etcd-certfile=${at.pki}/admin.crt`,
    `--etcd-keyfile=${at.pki}/admin.key`,
    "--anonymous-auth=false",
    "--authorization-mode=RBAC",
    "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
    `--service-account-key-file=${at.pki}/signing.key`,
    `--service-account-signing-key-file=${at.pki}/signing.key`,
    // There are no Pods, so nothing is routed to a Service.
    "--service-cluster-ip-range=10.0.0.0/24",
    "--endpoint-reconciler-type=none",
    "--profiling=false",
  ];
}

export function controllerManagerFlags(at: { pki: string }): string[] {
  return [
    `--kubeconfig=${at.pki}/admin.conf`,
    "--controllers=garbagecollector,namespace,serviceaccount,clusterrole-aggregation",
    "--leader-elect=false",
    "--secure-port=0",
    // Its garbage collector lists some 80 kinds as it starts.
    "--kube-api-qps=200",
    "--kube-api-burst=200",
  ];
}
