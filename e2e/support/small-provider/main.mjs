// A provider whose Widgets stand for things in a cloud. It is a runtime extension too.
import { readFileSync } from "node:fs";
import https from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const { env } = process;
const BUILD = env.BUILD ?? "host";
const read = (path) => readFileSync(path, "utf8");
console.log(`build ${BUILD}: ${process.argv.slice(2).join(" ")}`);
if (BUILD === "broken") {
  console.error("no credentials for the cloud");
  process.exit(2);
}

function connection() {
  if (env.KUBECONFIG) {
    const field = (name) => new RegExp(`${name}: (?:[>|]-\\s+)?"?([^\\s"]+)`).exec(read(env.KUBECONFIG))[1];
    const ca = Buffer.from(field("certificate-authority-data"), "base64");
    return { server: field(" server"), servername: "kubernetes", ca, token: field("token") };
  }
  const [ca, token] = ["ca.crt", "token"].map((name) =>
    read(`/var/run/secrets/kubernetes.io/serviceaccount/${name}`),
  );
  return { server: `https://${env.KUBERNETES_SERVICE_HOST}:${env.KUBERNETES_SERVICE_PORT}`, ca, token };
}

const { server, token, ...tls } = connection();
function call(method, path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/merge-patch+json" };
  return new Promise((resolve, reject) =>
    https
      .request(
        `${server}/apis/infrastructure.cluster.x-k8s.io/v1alpha1${path}`,
        { method, headers, ...tls },
        resolve,
      )
      .on("error", reject)
      .end(body && JSON.stringify(body)),
  ).then(json);
}

function answer(path, { apiVersion, kind, request }) {
  if (path.includes("/discovery"))
    return {
      apiVersion: "hooks.runtime.cluster.x-k8s.io/v1alpha1",
      kind: "DiscoveryResponse",
      status: "Success",
    };
  const patch = [
    { op: "add", path: "/spec", value: { build: BUILD } },
    { op: "add", path: "/metadata/finalizers", value: ["small.example.com/cloud"] },
  ];
  const response = {
    uid: request.uid,
    allowed: true,
    patchType: "JSONPatch",
    patch: btoa(JSON.stringify(patch)),
  };
  return { apiVersion, kind, response };
}

const [cert, key] = ["crt", "key"].map((end) =>
  read(`${env.TMPDIR ?? "/tmp"}/k8s-webhook-server/serving-certs/tls.${end}`),
);
https
  .createServer({ cert, key }, (request, response) => {
    response.setHeader("content-type", "application/json");
    void json(request).then((body) => response.end(JSON.stringify(answer(request.url, body))));
  })
  .listen(19_443);

for (; ; await setTimeout(200))
  for (const { metadata } of (await call("GET", "/widgets")).items ?? []) {
    if (!metadata.deletionTimestamp || metadata.annotations?.stuck) continue;
    await call("PATCH", `/namespaces/${metadata.namespace}/widgets/${metadata.name}`, {
      metadata: { finalizers: null },
    });
    console.log(`deleted ${metadata.name} in the cloud`);
  }
