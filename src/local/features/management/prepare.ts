import type { Cluster, WorkerGroup } from "../../../api/core.js";
import { DOCKER_MACHINES } from "../../../api/kinds.js";
import { CORE } from "../../../api/names.js";
import { sleep, type Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { KubeClient } from "../../../kube/client.js";
import { connectionTo } from "../../../kube/kubeconfig.js";
import { ensureImages } from "../../host/engine.js";
import type { Plane } from "../../plane/connect.js";
import {
  coreProviders,
  lastOfEach,
  ownProvider,
  podImages,
  settingOf,
  type ProviderSource,
} from "../../providers/sources.js";
import type { Hosting } from "../../spec/topology.js";
import { settle, type Settled } from "../../wait/settle.js";
import { installProviders } from "./install.js";
import { makerLabel } from "./made.js";

/** The two halves of `capd up --management`, before the Cluster is stored and after. */
export interface Management {
  hosting: Hosting;
  /** In place of the usual `settle`: it also installs the providers, and waits for them. */
  settle(clusters: readonly Cluster[], waitMs: number, except: readonly WorkerGroup[]): Promise<Settled[]>;
}

/** `added` run beside the built-in providers, which are of the plane's version of Cluster API. */
export async function prepareManagement(
  plane: Plane,
  added: readonly ProviderSource[],
  ctx: Context,
): Promise<Management> {
  const { session, engine } = plane;
  const { id, coreVersion, authority } = plane.state;
  const core = await coreProviders(session, coreVersion, ctx);
  const providers = async (label: string): Promise<ProviderSource[]> =>
    lastOfEach([...core, await ownProvider(session.env, settingOf(engine, label)), ...added]);
  const providerImages = Object.fromEntries(
    (await providers(id)).map((source) => [
      source.name,
      added.includes(source) ? podImages(source) : source.images,
    ]),
  );
  const images = Object.values(providerImages).flat();
  await ensureImages(session, engine, images, ctx);

  const finish = async (
    cluster: Cluster,
    waitMs: number,
    except: readonly WorkerGroup[],
  ): Promise<Settled[]> => {
    const deadline = ctx.clock.now() + waitMs;
    // Between two steps of a rollout, the cluster looks ready.
    for (let left = waitMs; ; left = deadline - ctx.clock.now()) {
      const settled = await settle(plane, [cluster], left, ctx, except);
      if (waitMs === 0) return settled;
      const access = settled[0]?.access;
      if (!access) throw stillRolling(cluster);
      if (await machinesHave(plane, cluster, images, ctx)) {
        session.progress.phase(`Starting the providers in ${cluster.metadata.name}`);
        using client = new KubeClient(connectionTo(access));
        await installProviders(client, await providers(makerLabel(id, cluster)), authority, deadline, ctx);
        return settled;
      }
      await sleep(1000, ctx);
    }
  };
  return {
    hosting: { engineSocket: engine.info.socketMountPath, providerImages },
    settle: async (clusters, waitMs, except) =>
      (await Promise.all(clusters.map((cluster) => finish(cluster, waitMs, except)))).flat(),
  };
}

async function machinesHave(
  { client }: Plane,
  { metadata }: Cluster,
  images: readonly string[],
  ctx: Context,
): Promise<boolean> {
  const selection = { namespace: metadata.namespace, labelSelector: `${CORE.clusterName}=${metadata.name}` };
  const { items } = await client.list(DOCKER_MACHINES, selection, ctx);
  return items.every(({ spec }) => images.every((image) => spec?.preLoadImages?.includes(image)));
}

function stillRolling({ metadata: { name } }: Cluster): CapdError {
  return new CapdError(
    "Timeout",
    `the machines of ${name} are still being replaced by ones with the providers' images`,
    {
      remedy: `The work goes on: \`capd status ${name}\` shows it. Run the command again to keep waiting.`,
    },
  );
}
