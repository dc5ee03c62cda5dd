import { isIPv4 } from "node:net";
import { uninterruptible, type Context } from "../../base/context.js";
import { CapdError, hasCode, ignoring } from "../../base/errors.js";
import { anyVersion, referenceTo, resource } from "../../base/objects.js";
import { randomId } from "../../base/text.js";
import { pollUntil } from "../../base/watch.js";
import { SERVICE_ACCOUNTS, SERVICES, type Service } from "../../kube/builtins.js";
import { PODS, type Pod } from "../../kube/pods.js";
import { checkTargets, RECORD_FORMAT } from "../pods.js";
import { PortInUse } from "../port-in-use.js";
import type { ContainerSpec } from "../types.js";
import { accountName, grant, isAccount } from "./account.js";
import { unsupported } from "./errors.js";
import type { HostFacts } from "./facts.js";
import type { Host } from "./host.js";
import { CLAIM_SPEC, podManifest, serviceSpec } from "./manifest.js";
import { putFiles } from "./processes.js";
import * as ours from "./record.js";
import { supervisorFiles } from "./supervisor.js";
import { awaitPod } from "./wait.js";

/** Making and removing a container's objects. Its Pod comes first and owns the others, so none outlives it. */

const CLAIMS = resource("v1", "PersistentVolumeClaim");
/** After this, a kubelet that has not confirmed the end of a Pod is not waited for. */
const CONFIRM_MS = 30_000;

function recordFor(spec: ContainerSpec): ours.ContainerRecord {
  const { env = {}, formerAddress: _, ...rest } = spec;
  if (spec.addresses) throw unsupported("cannot give a container fixed addresses");
  if (spec.restart) throw unsupported("cannot restart a container by itself");
  if (spec.openFiles !== undefined) throw unsupported("cannot set a container's limit of open files");
  if (!spec.command && spec.access !== "system")
    throw unsupported(`does not say what the image ${spec.image} runs`, "Give the container a command.");
  const sysctl = Object.keys(spec.sysctls ?? {}).find((key) => !/^net(\.[\w-]+)+$/.test(key));
  if (sysctl) throw unsupported(`cannot set ${sysctl} for one container`, "Set only those under net.");
  const variable = Object.keys(env).find((key) => !/^[a-z_]\w*$/i.test(key));
  if (variable !== undefined)
    throw unsupported(`cannot set the variable "${variable}"`, "Use letters, digits and underscores.");
  checkTargets(spec.mounts ?? [], "a Kubernetes host");
  return { ...rest, format: RECORD_FORMAT, id: randomId() };
}

export async function create(
  host: Host,
  spec: ContainerSpec,
  facts: HostFacts,
  ctx: Context,
): Promise<ours.OurPod> {
  const { client, namespace } = host;
  const [record, whole] = [recordFor(spec), uninterruptible(ctx)];
  const manifest = podManifest(record, namespace, facts);
  const mounts = record.mounts ?? [];
  for (const mount of mounts) {
    if (mount.type !== "volume" || !mount.name) continue;
    const claim = { metadata: host.nameOf(mount.name), spec: CLAIM_SPEC };
    await client.create(CLAIMS, claim, ctx).catch(ignoring("Conflict"));
  }
  // No Pod is admitted before its account exists.
  const account = mounts.some(isAccount)
    ? await client.create(SERVICE_ACCOUNTS, { metadata: host.nameOf(accountName(record)) }, whole)
    : undefined;
  const pod = await client.create(PODS, manifest, whole).catch(async (error: unknown) => {
    if (account) await client.delete(SERVICE_ACCOUNTS, account.metadata, whole);
    if (!hasCode(error, "Conflict")) throw error;
    throw new CapdError("NameInUse", `the name ${spec.name} is already in use`);
  });
  try {
    if (account) await grant(client, account, [referenceTo(pod)], whole);
    if (record.ports?.length) await publish(host, { pod, record }, spec.formerAddress, ctx);
    const runs = (latest: Pod): boolean =>
      Boolean(ours.mainOf(latest)?.state?.running && latest.status?.podIP);
    const made = { pod: await awaitPod(host, pod, runs, ctx), record };
    await putFiles(host, made, supervisorFiles(record, spec.env), ctx);
    return made;
  } catch (error) {
    await remove(host, { pod, record }, whole).catch((cause: unknown) =>
      ctx.log.warn({ err: cause, name: spec.name }, "cannot remove"),
    );
    throw error;
  }
}

async function publish(
  host: Host,
  { pod, record }: ours.OurPod,
  former: string | undefined,
  ctx: Context,
): Promise<void> {
  const { client } = host;
  // That of a Pod which someone else has deleted may still hold the name, the address and the ports.
  await removeService(host, record.name, ctx);
  const labels = { [ours.CONTAINER_ID]: record.id };
  const metadata = { ...host.nameOf(record.name), labels, ownerReferences: [referenceTo(pod)] };
  const attempt = (address?: string): Promise<Service> =>
    client.create(SERVICES, { metadata, spec: serviceSpec(record, address) }, ctx).catch((error: unknown) => {
      // It may never have been an address of this network.
      const foreign = address && hasCode(error, "ApiError") && /clusterIP(?!.*allocated)/.test(error.message);
      if (foreign) return attempt();
      throw refusalOf(error, record.name);
    });
  const wanted = former && isIPv4(former) && ours.usesServiceAddress(record) ? former : undefined;
  const annotations = { [ours.SERVICE_ADDRESS]: (await attempt(wanted)).spec?.clusterIP };
  await client.patch(PODS, anyVersion(pod), { metadata: { annotations } }, ctx);
}

function refusalOf(error: unknown, name: string): unknown {
  if (hasCode(error, "Conflict")) return new CapdError("NameInUse", `a Service has the name ${name}`);
  if (!hasCode(error, "ApiError")) return error;
  const [, port, problem = ""] = /nodePort: Invalid value: (\d+): (.*)/.exec(error.message) ?? [];
  if (problem.includes("allocated")) return new PortInUse(`port ${port} is already allocated`, Number(port));
  if (port) {
    return new CapdError("InvalidInput", `the host cluster cannot publish the port ${port}: ${problem}`, {
      remedy: "Choose a host port among its NodePorts, or leave it to capd.",
      retryable: false,
    });
  }
  return error.message.includes("already allocated") ? new CapdError("AddressInUse", error.message) : error;
}

async function removeService(host: Host, name: string, ctx: Context): Promise<void> {
  const service = await host.client.get(SERVICES, host.nameOf(name), ctx);
  if (service?.metadata.labels?.[ours.CONTAINER_ID]) await host.client.deleteAtOnce(SERVICES, service, ctx);
}

export async function remove(host: Host, { pod, record }: ours.OurPod, ctx: Context): Promise<void> {
  const { client } = host;
  const { metadata } = pod;
  if (record.ports?.length) await removeService(host, record.name, ctx);
  if (!ours.lossOf(pod)) {
    await client.delete(PODS, metadata, ctx);
    const left = async (): Promise<string[]> =>
      (await client.get(PODS, metadata, ctx))?.metadata.uid === metadata.uid ? [metadata.name] : [];
    await pollUntil(left, { goal: "it is there", timeoutMs: CONFIRM_MS }, ctx).catch(ignoring("Timeout"));
  }
  await client.deleteAtOnce(PODS, pod, ctx).catch(ignoring("Conflict"));
}

export async function removeVolume(host: Host, name: string, ctx: Context): Promise<void> {
  const claim = host.nameOf(name);
  if (!(await host.client.get(CLAIMS, claim, ctx))) return;
  const holder = (await host.list(ctx)).find(({ record }) =>
    record.mounts?.some((mount) => mount.type === "volume" && mount.name === name),
  );
  if (holder) throw new CapdError("EngineError", `the volume ${name} is in use by ${holder.record.name}`);
  await host.client.delete(CLAIMS, claim, ctx);
  const left = async (): Promise<string[]> => ((await host.client.get(CLAIMS, claim, ctx)) ? [name] : []);
  await pollUntil(left, { goal: "a claim is still being deleted", timeoutMs: CONFIRM_MS }, ctx);
}
