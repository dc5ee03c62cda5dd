import { EventEmitter, on } from "node:events";
import { onTestFinished, vi } from "vitest";
import { DOCKER } from "../../src/api/kinds.js";
import { CORE, FINALIZER, OURS } from "../../src/api/names.js";
import { abortable } from "../../src/base/context.js";
import { CapdError } from "../../src/base/errors.js";
import { clusterLabels, LABEL } from "../../src/base/labels.js";
import { mergePatch, referenceTo, resourceOf } from "../../src/base/objects.js";
import { toBase64 } from "../../src/base/text.js";
import { Environment } from "../../src/controllers/environment.js";
import { KubeClient } from "../../src/kube/client.js";
import { WorkQueue } from "../../src/kube/queue.js";
import { Transport } from "../../src/kube/transport.js";
import { FakeClock, testContext } from "./context.js";

/** One controller over objects and containers in memory, on a fake clock. It opens no socket. */

export const NOW = new Date(new FakeClock().now()).toISOString();
export const DELETING = { metadata: { deletionTimestamp: NOW } };
export const annotated = (annotations) => ({ metadata: { annotations } });
export const PAUSED = annotated({ [CORE.paused]: "" });

/** Work that goes on until it is aborted. Its last argument that is a context says when. */
export const endless = (...args) =>
  abortable(
    new Promise(() => {}),
    args.findLast((arg) => arg?.signal),
  );

/** A status from `{ Type: "True Reason" }`. */
export const having = (conditions) => ({
  status: {
    conditions: Object.entries(conditions).map(([type, text]) => {
      const [status, reason] = text.split(" ");
      return { type, status, reason, message: "" };
    }),
  },
});

/** Each takes merge patches over a member of the Cluster `ns/c`, whose id is `id`. */
const maker =
  (base) =>
  (...patches) =>
    patches.reduce(mergePatch, base);
export const object = (apiVersion, kind, name, rest = {}) => {
  const labels = { [CORE.clusterName]: "c" };
  const metadata = { name, namespace: "ns", uid: `${kind}/${name}`, creationTimestamp: NOW, labels };
  return maker(mergePatch({ apiVersion, kind, metadata }, rest));
};
export const core = (...args) => object("cluster.x-k8s.io/v1beta2", ...args);
export const infra = (...args) => object(DOCKER.machines.apiVersion, ...args);
export const refTo = (kind, name) => ({ apiGroup: "infrastructure.cluster.x-k8s.io", kind, name });
const claimed = (owner, finalizer) => ({
  ownerReferences: [referenceTo(owner())],
  finalizers: [finalizer],
  annotations: { [OURS.id]: "id" },
});

export const cluster = core("Cluster", "c", {
  spec: { infrastructureRef: refTo("DockerCluster", "c") },
  status: { initialization: { infrastructureProvisioned: true, controlPlaneInitialized: true } },
});
export const infraCluster = infra("DockerCluster", "c", {
  metadata: claimed(cluster, FINALIZER.cluster),
  spec: { controlPlaneEndpoint: { host: "192.0.2.1", port: 6443 } },
});
export const machine = core("Machine", "m", {
  spec: {
    clusterName: "c",
    version: "v1.36.0",
    bootstrap: { dataSecretName: "data" },
    infrastructureRef: refTo("DockerMachine", "m"),
  },
});
export const infraMachine = infra("DockerMachine", "m", {
  metadata: claimed(machine, FINALIZER.machine),
  spec: { providerID: "docker:////c-m" },
});
export const secret = (name, value) => object("v1", "Secret", name, { data: { value: toBase64(value) } })();
export const kubeconfig = (token = "first") =>
  secret(
    "c-kubeconfig",
    JSON.stringify({
      clusters: [{ name: "c", cluster: { server: "https://192.0.2.1:6443" } }],
      users: [{ name: "u", user: { token } }],
      contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    }),
  );
export const node = maker({ apiVersion: "v1", kind: "Node", metadata: { name: "c-m" } });

export const container = (name, role, ipv4, labels = {}) =>
  maker({
    id: name,
    name,
    image: "image",
    state: "running",
    startedAt: "first",
    networks: ["kind"],
    addresses: { ipv4 },
    ports: [],
    labels: { ...clusterLabels({ id: "id", name: "c", namespace: "ns" }, role), ...labels },
  });
export const loadBalancer = container("c-lb", "external-load-balancer", "192.0.2.1");
export const nodeContainer = container("c-m", "worker", "192.0.2.2", { [LABEL.machine]: "m" });

export const ENGINE_DOWN = {
  changes: () => Promise.reject(new CapdError("EngineUnavailable", "the engine is down")),
};

/** Serves every transport, so the management cluster and the workload cluster share one store. Selectors are ignored. */
function serveObjects(objects, writes, refuse) {
  const [stored, changes] = [new Map(), new EventEmitter().setMaxListeners(0)];
  let version = 0;
  const put = (item, type = "MODIFIED") => {
    const plural = resourceOf(item).plural.replace(/ys$/, "ies").replace(/sss$/, "sses");
    const { uid = `uid-${version}` } = item.metadata;
    const next = mergePatch(item, { metadata: { uid, resourceVersion: String(++version) } });
    stored[type === "DELETED" ? "delete" : "set"](`${plural}/${item.metadata.name}`, next);
    changes.emit(plural, { type, object: structuredClone(next) });
    return next;
  };
  const parts = (path) => path.replace(/^\/(api|apis\/[^/]+)\/[^/]+\/(namespaces\/[^/]+\/)?/, "").split("/");
  const list = (plural) => [...stored].flatMap(([key, item]) => (key.startsWith(`${plural}/`) ? [item] : []));
  const answer = ({ method, path, body, contentType }) => {
    const [plural, name, subresource] = parts(path);
    const found = stored.get(`${plural}/${name}`);
    const error = refuse?.(`${method} ${plural}`);
    if (error) throw error;
    if (name && !found && !contentType?.includes("apply")) throw new CapdError("NotFound", path);
    if (method === "GET") return found ?? { items: list(plural), metadata: { resourceVersion: "0" } };
    const expected = body?.metadata?.resourceVersion;
    if (expected && expected !== found.metadata.resourceVersion) throw new CapdError("Conflict", path);
    const what = subresource ? "status" : method.toLowerCase();
    writes.push(plural === "events" ? `event ${body.reason}` : `${what} ${plural}`);
    if (plural === "events") return body;
    return method === "DELETE" ? put(found, "DELETED") : put(mergePatch(found, body));
  };
  const text = vi
    .spyOn(Transport.prototype, "text")
    .mockImplementation(async (request) => JSON.stringify(answer(request)));
  const stream = vi.spyOn(Transport.prototype, "stream").mockImplementation(async function* ({ path }, ctx) {
    for await (const [event] of on(changes, parts(path)[0], { signal: ctx.signal })) yield event;
  });
  onTestFinished(() => [text, stream].forEach((spy) => spy.mockRestore()));
  objects.forEach((item) => put(item));
  return { put, list, watches: (plural) => changes.listenerCount(plural) };
}

/** What it has no method for, such as a pull, never ends. */
function engineWith(containers, writes, overrides) {
  const stored = new Map(containers.map((each) => [each.name, each]));
  const changes = new EventEmitter();
  const verb = (what, change) => async (name) => {
    const before = stored.get(name);
    const after = change && { ...before, ...change(before) };
    if (after?.state === before.state) return;
    writes.push(`${what} ${name}`);
    stored[after ? "set" : "delete"](name, after);
    changes.emit("change", name);
  };
  const methods = {
    capabilities: { pause: true, createNetwork: true },
    info: async () => ({ cpus: 4, memoryBytes: 2 ** 33, architecture: "amd64" }),
    list: async () => [...stored.values()],
    find: async (name) => stored.get(name),
    changes: async ({ signal }) =>
      (async function* (events) {
        for await (const [name] of events) yield name;
      })(on(changes, "change", { signal })),
    start: verb("start", ({ startedAt }) => ({ state: "running", startedAt: `after ${startedAt}` })),
    stop: verb("stop", () => ({ state: "exited" })),
    pause: verb("pause", () => ({ state: "paused" })),
    unpause: verb("unpause", () => ({ state: "running" })),
    remove: verb("remove"),
    ...overrides,
  };
  return new Proxy(methods, { get: (target, name) => target[name] ?? endless });
}

/**
 * Runs the controller until it has nothing to do but wait. `writes` lists what it has changed, on the API server and on
 * the engine, in order. `refuse` may give the error for a request such as `POST nodes`.
 */
export async function runController(create, { objects, containers = [], engine, settings, refuse }) {
  const [clock, writes, errors] = [new FakeClock(), [], []];
  const ctx = testContext(clock);
  const api = serveObjects(objects.filter(Boolean), writes, refuse);
  const env = new Environment(
    new KubeClient({ server: "https://management.test", options: () => ({}) }),
    engineWith(containers.filter(Boolean), writes, engine),
    {
      network: "kind",
      podNetwork: "none",
      parallelism: 1,
      publishAddress: "127.0.0.1",
      env: {},
      ...settings,
    },
  );
  const queue = new WorkQueue({
    concurrency: 1,
    reconcile: (key, within) =>
      controller.reconcile(key, within).catch((error) => {
        if (error.code !== "Conflict") errors.push(error);
        throw error;
      }),
  });
  const controller = create(env, DOCKER, queue.add);
  await env.start(ctx);
  await clock.advance(0);
  void queue.run(ctx);
  const advance = async (ms = 0) => {
    await clock.advance(ms);
    if (errors.length > 0 && !refuse) throw errors[0];
  };
  await advance();
  const get = (plural = `${controller.kind.toLowerCase()}s`) => api.list(plural)[0];
  return {
    ...api,
    writes,
    advance,
    get,
    /** Those of the controller's object, as `having` takes them. */
    conditions: () =>
      Object.fromEntries((get().status?.conditions ?? []).map((c) => [c.type, `${c.status} ${c.reason}`])),
    message: (type) => get().status.conditions.find((condition) => condition.type === type).message,
    /** Patches the first object of a kind, as a user would. */
    async change(patch, plural?) {
      api.put(mergePatch(get(plural), patch));
      await advance();
    },
  };
}
