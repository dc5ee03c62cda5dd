import { expect } from "vitest";
import { randomId } from "../../src/base/text.js";
import { importArchive } from "../../src/node/preload.js";
import { until } from "../../test/support/context.js";
import type { Api } from "./api.js";
import { ctx, runtime, TOOLS_IMAGE } from "./engine.js";

const PODS = "/api/v1/namespaces/default/pods";

const SERVER = `require("http").createServer((request, response) =>
  response.end(JSON.stringify({ pod: require("os").hostname(), from: request.socket.remoteAddress.replace("::ffff:", "") }))
).listen(8080)`;

// A Service's rules and its name may come a moment after its Pods are Ready.
const CLIENT = `(async () => {
  for (let tries = 1; ; tries++) {
    try { return console.log(await (await fetch(process.argv[1], { signal: AbortSignal.timeout(2000) })).text()); }
    catch (error) { if (tries === 30) throw error; await new Promise((resolve) => setTimeout(resolve, 1000)); }
  }
})()`;

const container = (...args: string[]) => ({
  name: "main",
  image: TOOLS_IMAGE,
  imagePullPolicy: "Never",
  command: ["node", "-e", ...args],
});

/** From the usual engine, into nodes that may be on another. */
export async function loadTools(nodes: string[], engine = runtime) {
  await runtime.ensureImage(TOOLS_IMAGE, ctx);
  for (const node of nodes)
    await importArchive(engine, node, TOOLS_IMAGE, await runtime.exportImage(TOOLS_IMAGE, ctx), ctx);
}

/** The Deployment and Service `web`, with a Pod on each of that many nodes. Resolves to the Pods once they are Ready. */
export async function deployWeb(api: Api, replicas: number) {
  const [metadata, labels] = [{ name: "web" }, { app: "web" }];
  const apart = { labelSelector: { matchLabels: labels }, topologyKey: "kubernetes.io/hostname" };
  const spec = {
    containers: [{ ...container(SERVER), readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 } }],
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } },
    terminationGracePeriodSeconds: 1,
  };
  await api.text("POST", "/apis/apps/v1/namespaces/default/deployments", {
    metadata,
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await api.text("POST", "/api/v1/namespaces/default/services", {
    metadata,
    spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] },
  });
  return until(async () => {
    const pods = await api.list(`${PODS}?labelSelector=app%3Dweb`);
    expect(pods.filter(({ status }) => status.containerStatuses?.[0].ready)).toHaveLength(replicas);
    return pods;
  }, 90_000);
}

/** Resolves to the log and the status of a Pod that has to succeed. */
async function runPod(api: Api, spec: object) {
  const name = `client-${randomId()}`;
  await api.text("POST", PODS, { metadata: { name }, spec: { restartPolicy: "Never", ...spec } });
  const { status } = await until(async () => {
    const pod = await api.get(`${PODS}/${name}`);
    expect(pod.status.phase).toMatch(/Succeeded|Failed/);
    return pod;
  }, 120_000);
  const log = await api.text("GET", `${PODS}/${name}/log`);
  expect(status.phase, log).toBe("Succeeded");
  return { log, status };
}

/** Asks `web` from a new Pod on that node. Resolves to the answer, and to that Pod's own addresses. */
export async function fetchFrom(api: Api, nodeName: string, url: string, image = TOOLS_IMAGE) {
  const { log, status } = await runPod(api, { nodeName, containers: [{ ...container(CLIENT, url), image }] });
  return { answer: JSON.parse(log), addresses: status.podIPs.map(({ ip }) => ip) };
}

/** Resolves to what a script prints in a new Pod that has the claim's volume at `/NAME`. */
export async function runWithClaim(api: Api, name: string, script: string) {
  const containers = [{ ...container(script), volumeMounts: [{ name, mountPath: `/${name}` }] }];
  const volumes = [{ name, persistentVolumeClaim: { claimName: name } }];
  return (await runPod(api, { containers, volumes })).log;
}
