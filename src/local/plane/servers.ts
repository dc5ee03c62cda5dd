import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { digest } from "../../base/text.js";
import { hostPortOf, launch, type PortRequest } from "../../network/launch.js";
import type { Container, ContainerSpec, FileEntry } from "../../runtime/types.js";
import { NETWORK } from "../host/engine.js";
import { API_PORT, bindOf, type PlaneState, type ServerImages } from "../host/state.js";
import { DEFAULT_VERSION, FIRST_DEFAULT_VERSION } from "../spec/defaults.js";
import { apiServerFiles, controllerManagerFiles, etcdFiles, type PkiFiles } from "./credentials.js";
import type { Parts } from "./parts.js";
import { apiServerFlags, controllerManagerFlags, etcdFlags } from "./server-flags.js";

const imagesOf = (kubernetes: string, etcd: string): ServerImages => ({
  etcd: `registry.k8s.io/etcd:${etcd}`,
  apiserver: `registry.k8s.io/kube-apiserver:${kubernetes}`,
  "controller-manager": `registry.k8s.io/kube-controller-manager:${kubernetes}`,
});

/** What a new plane runs. */
export const SERVER_IMAGES = imagesOf(DEFAULT_VERSION, "3.7.0-0");

/** A plane keeps its servers, since their data can move by only one minor version at a time. */
export function serverImagesOf({ servers }: PlaneState): ServerImages {
  return servers ?? imagesOf(FIRST_DEFAULT_VERSION, "3.5.21-0");
}

const PKI = "/etc/capd";
const ETCD_DATA = "/var/lib/etcd";
const ETCD_PORT = 2379;

interface Server extends Pick<ContainerSpec, "args" | "mounts"> {
  part: keyof ServerImages;
  program: string;
  publish?: PortRequest[];
  files(address: string): PkiFiles | Promise<PkiFiles>;
}

export function cacheVolume(parts: Parts): string {
  return parts.nameOf("cache");
}

/** The volume that holds the plane's objects. It has a name, so that it outlives etcd's container. */
export function dataVolume(parts: Parts): string {
  return parts.nameOf("etcd");
}

export function addressOf({ name, addresses }: Container): string {
  if (addresses.ipv4) return addresses.ipv4;
  throw new CapdError("PlaneFailed", `the network ${NETWORK} gives ${name} no fixed address`, {
    remedy: "If you made that network yourself, remove it: capd then makes one that does.",
  });
}

async function ensureServer(
  parts: Parts,
  state: PlaneState,
  server: Server,
  ctx: Context,
): Promise<Container> {
  const { part, args, mounts, publish } = server;
  // The published images' own entrypoints differ from one to the next.
  const made = {
    image: serverImagesOf(state)[part],
    command: [`/usr/local/bin/${server.program}`],
    args,
    mounts,
  };
  const revision = digest({ ...made, hostIP: publish?.[0]?.hostIP });
  const resumed = await parts.resume(part, revision, ctx);
  if (resumed) return resumed;
  await parts.runtime.remove(parts.nameOf(part), ctx);
  const files = async (placed: Container): Promise<FileEntry[]> =>
    Object.entries(await server.files(addressOf(placed))).map(([name, content]) => ({
      path: `${PKI}/${name}`,
      content,
      mode: 0o600,
    }));
  return launch(parts.runtime, { spec: { ...parts.specOf(part, revision), ...made }, publish, files }, ctx);
}

/** Starts etcd and the API server, without waiting for them to answer. */
export async function ensureApiServer(
  parts: Parts,
  state: PlaneState,
  ctx: Context,
): Promise<NonNullable<PlaneState["apiServer"]>> {
  const etcd = await ensureServer(
    parts,
    state,
    {
      part: "etcd",
      program: "etcd",
      args: etcdFlags({ pki: PKI, data: ETCD_DATA, listen: `0.0.0.0:${ETCD_PORT}`, peer: "127.0.0.1:2380" }),
      mounts: [{ type: "volume", name: dataVolume(parts), target: ETCD_DATA }],
      files: (address) => etcdFiles(state, address, ctx.clock),
    },
    ctx,
  );
  const apiServer = await ensureServer(
    parts,
    state,
    {
      part: "apiserver",
      program: "kube-apiserver",
      args: apiServerFlags({
        pki: PKI,
        etcd: `${addressOf(etcd)}:${ETCD_PORT}`,
        address: "0.0.0.0",
        port: API_PORT,
      }),
      publish: [{ containerPort: API_PORT, hostIP: bindOf(state) }],
      files: (address) => apiServerFiles(state, address, ctx.clock),
    },
    ctx,
  );
  const hostPort = hostPortOf(apiServer, API_PORT);
  if (hostPort === undefined)
    throw new CapdError("PlaneFailed", `the engine published no port for ${apiServer.name}`);
  return { address: addressOf(apiServer), hostPort };
}

/** Start it after the CRDs are in: its garbage collector looks for new kinds only every 30 seconds. */
export async function ensureControllerManager(
  parts: Parts,
  state: PlaneState,
  server: string,
  ctx: Context,
): Promise<void> {
  await ensureServer(
    parts,
    state,
    {
      part: "controller-manager",
      program: "kube-controller-manager",
      // The address is in its kubeconfig too. Here it becomes part of the revision.
      args: [...controllerManagerFlags({ pki: PKI }), `--master=${server}`],
      files: () => controllerManagerFiles(state, server),
    },
    ctx,
  );
}
