/**
 * HAProxy's backup server, which answers for a new cluster until its first API server does. Cluster API's controllers
 * dial a cluster as soon as its infrastructure is provisioned, and after a failure only 30 seconds later. This answers
 * just what they ask, so they are connected when the API server comes.
 */

export const BACKUP_CERTIFICATE_PATH = "/usr/local/etc/haproxy/capd.pem";

const listed = (kind: string, namespaced: boolean): object => ({
  name: `${kind.toLowerCase()}s`,
  kind,
  namespaced,
  verbs: ["get", "list", "watch"],
});

/** A controller asks again for a group or a kind that it has not been told of. */
const DISCOVERY = {
  "/": { paths: [] },
  "/api": { kind: "APIVersions", versions: ["v1"] },
  "/apis": { kind: "APIGroupList", apiVersion: "v1", groups: [] },
  "/api/v1": {
    kind: "APIResourceList",
    groupVersion: "v1",
    resources: [listed("Node", false), listed("Pod", true), listed("ConfigMap", true)],
  },
  "/apis/apps/v1": {
    kind: "APIResourceList",
    groupVersion: "apps/v1",
    resources: [listed("DaemonSet", true)],
  },
};

/**
 * By these a controller tells whether it is itself a Pod of this cluster, whether kubeadm has run, and whether add-ons
 * are to be upgraded. After an error the control plane would back off for ever longer.
 */
const OBJECTS = "^/api(s/apps)?/v1/namespaces/[^/]+/(pods|configmaps|daemonsets)/[^/]+$";

function failure(code: number, reason: string): object {
  const message = "no API server of this cluster is up yet";
  return { kind: "Status", apiVersion: "v1", status: "Failure", code, reason, message };
}

function answer(status: number, body: object, rest = ""): string {
  return `  http-request return status ${status} content-type application/json string '${JSON.stringify(body)}' ${rest}\n`;
}

/** It follows the last server of the API's backend. `taken` are the ports of the other listeners. */
export function backupConfig(taken: readonly (number | undefined)[]): string {
  let port = 16_443;
  while (taken.includes(port)) port++;
  const [absent, unavailable] = [failure(404, "NotFound"), failure(503, "ServiceUnavailable")];
  const answers = [
    ...Object.entries(DISCOVERY).map(([path, body]) => answer(200, body, `if METH_GET { path ${path} }`)),
    answer(404, absent, `if METH_GET { path_reg ${OBJECTS} }`),
    // Core's dial ends with a list of Nodes. With this header it asks each second, and does not back off.
    answer(503, unavailable, "hdr Retry-After 1 if { path /api/v1/nodes }"),
    answer(503, unavailable),
  ];
  return `  server capd-backup 127.0.0.1:${port} backup no-check

frontend backup
  mode http
  bind 127.0.0.1:${port} ssl crt ${BACKUP_CERTIFICATE_PATH}
  # The next request may find an API server.
  option httpclose
${answers.join("")}`;
}
