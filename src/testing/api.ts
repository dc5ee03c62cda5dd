import type { KubeConfig } from "@kubernetes/client-node";
import type { Context } from "../base/context.js";
import { writeWhole } from "../base/files.js";
import { formatYaml } from "../base/yaml.js";
import { KubeClient } from "../kube/client.js";
import { connectionTo, kubeconfigFor, type Access } from "../kube/kubeconfig.js";
import type { Ways } from "../local/operations/kubeconfig.js";
import { BRIEF_MS, type Calls } from "./calls.js";
import * as objects from "./objects.js";
import type { Api, Kubeconfig, KubernetesObject, Patience, Query, Source, WaitOptions } from "./types.js";

/** The ways into one API server. */
export interface Credentials {
  access: Access;
  kubeconfig: Kubeconfig;
  kubeConfig: KubeConfig;
}

export async function credentialsFor(
  context: string,
  { access, internal }: Ways,
  path: string,
): Promise<Credentials> {
  const textOf = (way: Access): string => formatYaml(kubeconfigFor(context, way));
  const kubeconfig = { text: textOf(access), path, internal: textOf(internal) };
  await writeWhole(path, kubeconfig.text);
  // It takes most of a second to load, which a suite that never gets this far need not pay.
  const kubeConfig = new (await import("@kubernetes/client-node")).KubeConfig();
  kubeConfig.loadFromString(kubeconfig.text);
  return { access, kubeconfig, kubeConfig };
}

export class ApiHandle implements Api {
  protected readonly calls: Calls;
  /** Private, so that a test that prints the handle prints no key. */
  readonly #credentials: Credentials;

  constructor(calls: Calls, credentials: Credentials) {
    this.calls = calls;
    this.#credentials = credentials;
  }

  get kubeconfig(): Kubeconfig {
    return this.#credentials.kubeconfig;
  }

  get kubeConfig(): KubeConfig {
    return this.#credentials.kubeConfig;
  }

  apply(
    sources: Source | readonly Source[],
    options: Parameters<Api["apply"]>[1] = {},
  ): Promise<KubernetesObject[]> {
    return this.call("apply", options, (client, ctx, left) =>
      objects.apply(client, [sources].flat(), options, ctx, left),
    );
  }

  list(query: Query, options: Patience = {}): Promise<KubernetesObject[]> {
    return this.call("list", options, async (client, ctx) =>
      objects.list(client, await objects.findKind(client, query, ctx), query, ctx),
    );
  }

  waitFor(query: Query, options: WaitOptions = {}): Promise<KubernetesObject[]> {
    return this.call("waitFor", options, (client, ctx, left) =>
      objects.waitFor(client, query, options, ctx, left),
    );
  }

  delete(query: Query, options: Patience = {}): Promise<void> {
    return this.call("delete", options, (client, ctx, left) => objects.remove(client, query, ctx, left));
  }

  /** With a client of its own, so that no connection keeps the process alive. */
  protected call<T>(
    what: string,
    patience: Patience,
    work: (client: KubeClient, ctx: Context, left: () => number) => Promise<T>,
  ): Promise<T> {
    return this.calls.run(what, patience, BRIEF_MS, async (ctx, left) => {
      using client = new KubeClient(connectionTo(this.#credentials.access));
      return await work(client, ctx, left);
    });
  }
}
