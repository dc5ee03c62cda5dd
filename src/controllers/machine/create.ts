import { familiesOf, internalNames, isControlPlane } from "../../api/cluster-facts.js";
import type { Machine } from "../../api/core.js";
import { FAMILIES, type InfraMachine } from "../../api/kinds.js";
import { OURS } from "../../api/names.js";
import { isContainerOf } from "../../api/ownership.js";
import { clusterSettings, machineSettings, settingsPath } from "../../api/settings.js";
import { containerLimits, excessOf, sizeOf } from "../../api/size.js";
import type { Context } from "../../base/context.js";
import { CapdError, hasCode } from "../../base/errors.js";
import { ownerOf } from "../../base/objects.js";
import { digest } from "../../base/text.js";
import { launch } from "../../network/launch.js";
import type { PortRequest } from "../../network/ports.js";
import { nodeImage, nodePlacement } from "../../node/spec.js";
import { isRefusedPull } from "../../runtime/credentials.js";
import { nodeName, suffixFor } from "../../runtime/names.js";
import type { Container, ContainerSpec, Labels } from "../../runtime/types.js";
import { createContainer, ensureClusterNetwork, nameTaken, refuseInMemory } from "../containers.js";
import type { Environment } from "../environment.js";
import { loginsOf } from "../logins.js";
import type { Task } from "../operations.js";
import { failureDomainOf, type MachineScope } from "./scope.js";

function imageOf(infraMachine: InfraMachine, machine: Machine): string {
  const image =
    machineSettings(infraMachine.spec).customImage ||
    (machine.spec.version && nodeImage(machine.spec.version));
  if (image) return image;
  throw new CapdError("InvalidInput", "there is no node image to use", {
    remedy: "Set the Machine's spec.version, or customImage in its machine template.",
    retryable: false,
  });
}

function withImageRemedy(error: unknown): never {
  if (!hasCode(error, "ImageUnavailable") || isRefusedPull(error)) throw error;
  throw new CapdError(error.code, error.message, {
    remedy:
      "Choose a Kubernetes version that has a node image, load that image into the engine, or name another in spec.customImage.",
    retryable: error.retryable,
  });
}

async function limitsOf(
  env: Environment,
  { kind, spec }: InfraMachine,
  ctx: Context,
): Promise<ContainerSpec["limits"]> {
  const size = sizeOf(machineSettings(spec));
  if (!size.cpus && !size.memoryBytes) return undefined;
  const excess = excessOf(size, await env.engineInfo(ctx));
  if (!excess) return containerLimits(size);
  throw new CapdError("InvalidInput", `${settingsPath(kind)}.resources ${excess}`, {
    remedy: "Use a template with a smaller size, or a simulated one, which may have any.",
    retryable: false,
  });
}

/** Upstream's label on the containers of a pool. */
function poolLabels(infraMachine: InfraMachine): Labels {
  return Object.fromEntries(
    FAMILIES.flatMap(({ name, pools }) => {
      const owner = ownerOf(infraMachine, pools);
      return owner ? [[`${name.toLowerCase()}.cluster.x-k8s.io/machine-pool`, owner.name]] : [];
    }),
  );
}

export function createTask(scope: MachineScope): Task | undefined {
  const { env, infraMachine, machine, cluster, infraCluster, identity } = scope;
  if (!machine || !cluster || !infraCluster || !identity) return undefined;
  const { extraMounts = [], ports = [] } = machineSettings(infraMachine.spec);
  const {
    registryMirrors = [],
    imagePullSecrets,
    caCertificates,
    containerdPatches,
    containerdJSONPatches,
  } = clusterSettings(infraCluster.spec);
  const cache = cluster.metadata.annotations?.[OURS.imageCache];
  const mirrors = [...registryMirrors, ...(cache ? [{ registry: "*", endpoints: [cache] }] : [])];
  const registries = { mirrors, roots: caCertificates, containerdPatches, containerdJSONPatches };
  const retry = infraMachine.metadata.annotations?.[OURS.retry];
  return {
    name: "create",
    input: digest([machine.spec.version, infraMachine.spec, registries, imagePullSecrets, retry]),
    async work(ctx, report) {
      refuseInMemory(infraMachine);
      const request = {
        owner: infraMachine.metadata.name,
        image: imageOf(infraMachine, machine),
        controlPlane: isControlPlane(machine),
        failureDomain: failureDomainOf(scope),
        ipv6: familiesOf(cluster).includes("ipv6"),
        extraMounts,
        limits: await limitsOf(env, infraMachine, ctx),
        ports: ports.map((port): PortRequest => ({
          ...port,
          protocol: port.protocol === "UDP" ? "udp" : "tcp",
        })),
        labels: poolLabels(infraMachine),
        ...registries,
        internal: internalNames(cluster),
        logins: await loginsOf(env, infraCluster, ctx),
        network: await ensureClusterNetwork(env, infraCluster, cluster, ctx),
        env: env.settings.env,
        sharedStorage: clusterSettings(infraCluster.spec).sharedStorage,
        losesFiles: !env.runtime.capabilities.keepsFiles,
        cluster: identity,
      };
      const isOurs = (container: Container): boolean => isContainerOf(infraMachine, container);
      // Any other container may hold this one name. We find ours by its labels, so it can take a suffix alone.
      const apart = nodeName(
        { ...identity, suffix: suffixFor(identity.id + request.owner) },
        machine.metadata.name,
      );
      const cutOff = env.inventory.list().find(isOurs)?.name;
      for (const name of cutOff ? [cutOff] : [nodeName(identity, machine.metadata.name), apart]) {
        const start = (): Promise<Container> => launch(env.runtime, nodePlacement({ ...request, name }), ctx);
        const creation = { name, image: request.image, logins: request.logins, isOurs, launch: start };
        if (await createContainer(env, creation, report, ctx).catch(withImageRemedy)) return;
      }
      throw nameTaken(apart);
    },
  };
}
