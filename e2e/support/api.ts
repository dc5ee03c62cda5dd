import { request } from "node:https";
import { text } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node";

/** An API server as the official client library reads a kubeconfig. Each request is a new connection, tried once. */
export class Api {
  readonly config = new KubeConfig();

  constructor(kubeconfig: string, context?: string) {
    this.config.loadFromString(kubeconfig);
    if (context) this.config.setCurrentContext(context);
  }

  async text(method: string, path: string, body?: object) {
    const options = {
      method,
      headers: { "content-type": "application/json" },
      signal: AbortSignal.timeout(30_000),
    };
    await this.config.applyToHTTPSOptions(options);
    const response = await new Promise((resolve, reject) => {
      request(this.config.getCurrentCluster().server + path, options, resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
    const answer = await text(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return answer;
  }

  async get(path: string) {
    return JSON.parse(await this.text("GET", path));
  }

  async list(path: string) {
    return (await this.get(path)).items;
  }

  /** The Nodes' names, by their state. */
  async nodes() {
    const nodes: Record<string, string[]> = { controlPlanes: [], workers: [], notReady: [] };
    for (const { metadata, status } of await this.list("/api/v1/nodes")) {
      const ready = status.conditions.some((c) => c.type === "Ready" && c.status === "True");
      const role = "node-role.kubernetes.io/control-plane" in metadata.labels ? "controlPlanes" : "workers";
      nodes[ready ? role : "notReady"].push(metadata.name);
    }
    return nodes;
  }

  /** How many Nodes are in each state. */
  async size() {
    const { controlPlanes, workers, notReady } = await this.nodes();
    return { controlPlanes: controlPlanes.length, workers: workers.length, notReady: notReady.length };
  }
}
