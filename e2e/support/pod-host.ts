import { readFileSync } from "node:fs";
import { locateEngine, openRuntime } from "../../src/runtime/discover.js";
import { Api } from "./api.js";
import { run, User } from "./user.js";

export const NAMESPACE = "machines";

/** A capd cluster whose Pods are to be containers. Its context is the current one of its own kubeconfig. */
export class PodHost {
  readonly owner = new User();
  api: Api;

  /** The lab has no registry that its nodes could pull `images` from. */
  async start(workers: number, images: string[]) {
    const flags = images.flatMap((image) => ["--image", image]);
    await this.owner.capd("up", "host", "--workers", String(workers));
    await this.owner.capd("load", "host", ...flags);
    await this.kubectl("create", "namespace", NAMESPACE);
    await this.kubectl("config", "set-context", "--current", "--namespace", NAMESPACE);
    this.api = new Api(readFileSync(this.owner.kubeconfig, "utf8"));
  }

  async kubectl(...args: string[]) {
    return (await run(["kubectl", ...args], { env: this.owner.env })).stdout;
  }

  runtime() {
    return openRuntime(locateEngine({ runtime: "kubernetes" }, this.owner.env));
  }

  /** All that capd may have made in the namespace. */
  async contents() {
    const kinds = "pods,services,persistentvolumeclaims,persistentvolumes,serviceaccounts,roles,rolebindings";
    const names = (await this.kubectl("get", kinds, "-o", "name")).split("\n");
    return names.filter((name) => name && name !== "serviceaccount/default");
  }
}
