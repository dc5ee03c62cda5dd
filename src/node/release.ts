import { uninterruptible, type Context } from "../base/context.js";
import { CapdError } from "../base/errors.js";
import { LABEL } from "../base/labels.js";
import type { Bytes } from "../base/streams.js";
import { releaseSourceName } from "../runtime/names.js";
import { repositoryOf } from "../runtime/references.js";
import { outputOf, runTask } from "../runtime/run.js";
import type { Container, ContainerRuntime } from "../runtime/types.js";
import { EXPORT_IMAGE, listImages } from "./add-on-images.js";
import { importArchive } from "./preload.js";
import { installedVersion, STAGED_PROGRAMS } from "./update.js";

/** A node image's Kubernetes, for a node that runs. It is read from an unprivileged container of that image. */

const PROGRAMS = ["kubeadm", "kubelet", "kubectl"];
const OF_CONTROL_PLANES = /(^|\/)(etcd|kube-(apiserver|controller-manager|scheduler))$/;
/** An exec's output is held whole, and containerd takes less than 16 MiB. */
const PIECE_BYTES = 8 * 2 ** 20;
const TIMEOUT_MS = 600_000;

/** Only its store of images is needed. It ends by itself if we never come back to remove it. */
const SERVE_IMAGES = `printf 'version = 2\\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\\n' >/tmp/containerd.toml
exec timeout 1h containerd --config /tmp/containerd.toml`;
const AWAIT_CONTAINERD = `for _ in $(seq 300); do ctr version >/dev/null 2>&1 && exit; sleep 0.1; done; exec ctr version`;

export interface ReleaseRequest {
  image: string;
  version: string;
  node: Container;
  network: string;
  controlPlane: boolean;
}

async function* readFile(runtime: ContainerRuntime, name: string, path: string, ctx: Context): Bytes {
  for (let skip = 0; ; skip++) {
    const argv = ["dd", `if=${path}`, `bs=${PIECE_BYTES}`, `skip=${skip}`, "count=1", "status=none"];
    const piece = await outputOf(runtime, name, { purpose: `read ${path}`, argv }, ctx);
    yield piece;
    if (piece.length < PIECE_BYTES) return;
  }
}

async function copyFrom(
  runtime: ContainerRuntime,
  source: string,
  { image, version, node, controlPlane }: ReleaseRequest,
  ctx: Context,
): Promise<void> {
  const shell = (
    name: string,
    purpose: string,
    script: string,
    word: string,
    stdin?: Bytes,
  ): Promise<string> =>
    runTask(
      runtime,
      name,
      { purpose, argv: ["sh", "-c", script, "capd-copy-release", word], stdin, timeoutMs: TIMEOUT_MS },
      ctx,
    );
  const held = await installedVersion(runtime, source, ctx);
  if (held !== version) {
    throw new CapdError(
      "InvalidInput",
      `the image ${image} holds Kubernetes ${held || "of no known version"}, not ${version}`,
      {
        remedy: "Name an image of that version, and delete this Machine to have it replaced.",
        retryable: false,
      },
    );
  }
  for (const program of PROGRAMS) {
    const path = (await shell(source, `find ${program}`, 'command -v "$1"', program)).trim();
    const write = `mkdir -p ${STAGED_PROGRAMS} && cd ${STAGED_PROGRAMS} && cat >"$1" && chmod 755 "$1"`;
    await shell(node.name, `write ${program}`, write, program, readFile(runtime, source, path, ctx));
  }
  await shell(source, "reach containerd", AWAIT_CONTAINERD, "");
  const present = await listImages(runtime, node.name, ctx);
  for (const each of await listImages(runtime, source, ctx)) {
    if (present.includes(each) || (!controlPlane && OF_CONTROL_PLANES.test(repositoryOf(each).path)))
      continue;
    await shell(source, `export ${each}`, `${EXPORT_IMAGE} >/tmp/image.tar`, each);
    await importArchive(runtime, node.name, each, readFile(runtime, source, "/tmp/image.tar", ctx), ctx);
  }
}

/** Stages the programs in the node, and gives it the images that it lacks. */
export async function copyRelease(
  runtime: ContainerRuntime,
  request: ReleaseRequest,
  ctx: Context,
): Promise<void> {
  const { image, node, network } = request;
  const [name, whole] = [releaseSourceName(node.name), uninterruptible(ctx)];
  // With the node's labels but for its role, it is the machine's to remove, and no node.
  const { [LABEL.role]: _, [LABEL.machine]: machine = "", ...labels } = node.labels;
  const spec = { name, image, network, labels: { ...labels, [LABEL.releaseFor]: machine } };
  await runtime.remove(name, ctx);
  await runtime.create({ ...spec, command: ["sh", "-c", SERVE_IMAGES] }, whole);
  try {
    await runtime.start(name, ctx);
    await copyFrom(runtime, name, request, ctx);
  } finally {
    await runtime.remove(name, whole);
  }
}
