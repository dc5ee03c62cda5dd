import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { KubeClient } from "../../kube/client.js";
import { accountConnection, inCluster, kubeconfigPaths } from "../../kube/find-connection.js";
import { PODS, type Pod } from "../../kube/pods.js";
import type { Connection } from "../../kube/transport.js";
import type { EngineLocation } from "../location.js";
import { formatAddress, parseAddress } from "./address.js";
import { CONTAINER_ID, objectName, recordOf, type OurPod } from "./record.js";

const CHOOSE = "Choose the host cluster as for kubectl, with KUBECONFIG and its current context";

/** The host cluster's API, and the namespace that holds our Pods. */
export class Host {
  readonly client: KubeClient;
  readonly connection: Connection;
  readonly namespace: string;
  /** It leads here whatever becomes of KUBECONFIG and its current context. */
  readonly address: string;

  constructor(connection: Connection, namespace: string, address: string) {
    this.client = new KubeClient(connection);
    this.connection = connection;
    this.namespace = namespace;
    this.address = address;
  }

  nameOf(name: string): { name: string; namespace: string } {
    return { name: objectName(name), namespace: this.namespace };
  }

  async find(name: string, ctx: Context): Promise<OurPod | undefined> {
    const found = ours(await this.client.get(PODS, this.nameOf(name), ctx));
    return found?.record.name === name ? found : undefined;
  }

  async require(name: string, ctx: Context): Promise<OurPod> {
    const found = await this.find(name, ctx);
    if (found) return found;
    throw new CapdError("NotFound", `there is no container ${name}`);
  }

  async list(ctx: Context, limit?: string): Promise<OurPod[]> {
    const selection = { namespace: this.namespace, labelSelector: CONTAINER_ID, limit };
    return (await this.client.list(PODS, selection, ctx)).items.flatMap((pod) => ours(pod) ?? []);
  }
}

function ours(pod: Pod | undefined): OurPod | undefined {
  const record = pod && recordOf(pod);
  return record && { pod, record };
}

/** A `socket` that is a path names the directory of a ServiceAccount, as a plane's manager has it. */
export async function openHost({ socket, origin, env = process.env }: EngineLocation): Promise<Host> {
  if (socket.startsWith("/")) {
    const { connection, namespace } = accountConnection(socket, "kubernetes.default.svc");
    return new Host(connection, namespace, socket);
  }
  const given = parseAddress(socket, origin);
  const paths = (given.kubeconfig ?? kubeconfigPaths(env)).map((path) => resolve(path));
  const kubeconfig = paths.filter((path) => existsSync(path));
  const unusable = (problem: string): CapdError =>
    new CapdError("EngineUnavailable", `no host cluster (${origin}): ${problem}`, {
      remedy: `${CHOOSE}, or name it with --socket kubernetes:CONTEXT.`,
    });
  if (kubeconfig.length === 0) {
    const own = given.context || given.kubeconfig ? undefined : inCluster(env);
    if (!own) throw unusable(`there is no kubeconfig at ${paths.join(" or ")}`);
    const { namespace = own.namespace } = given;
    return new Host(own.connection, namespace, formatAddress({ namespace }));
  }
  const { fromFiles } = await import("../../kube/kubeconfig-files.js");
  const found = await fromFiles(kubeconfig, env, given.context).catch((error: unknown) => {
    throw hasCode(error, "InvalidInput") ? unusable(error.message) : error;
  });
  const { namespace = found.namespace } = given;
  return new Host(
    found.connection,
    namespace,
    formatAddress({ context: found.context, namespace, kubeconfig }),
  );
}
