// An operator: each ConfigMap with the label `greet` is given a greeting.
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, NODE_NAME: from } = process.env;
const maps = `https://${host}:${port}/api/v1/namespaces/default/configmaps`;

async function call(path, request) {
  const token = readFileSync("/var/run/secrets/kubernetes.io/serviceaccount/token", "utf8");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/merge-patch+json" };
  const response = await fetch(maps + path, { ...request, headers });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function reconcile() {
  for (const { metadata, data } of (await call("?labelSelector=greet")).items) {
    const body = JSON.stringify({ data: { greeting: `hello from ${from}` } });
    if (!data?.greeting) await call(`/${metadata.name}`, { method: "PATCH", body });
  }
}

for (; ; await setTimeout(500)) await reconcile().catch(console.error);
