import { isDeepStrictEqual } from "node:util";
import type { Context } from "../base/context.js";
import { parseObject } from "../base/objects.js";
import { digest, shellQuote } from "../base/text.js";
import { isKubeadmConfig } from "../bootstrap/kubeadm.js";
import type { BootstrapPlan, PlanFile } from "../bootstrap/plan.js";
import { PATCHES_DIRECTORY } from "../bootstrap/probes.js";
import { kubeletArgumentsOf } from "../bootstrap/registration.js";
import type { ContainerRuntime } from "../runtime/types.js";

/** An update in place as a plan. What it keeps in the node is a stored format: see docs/formats.md. */

export const UPDATE_DIRECTORY = "/var/lib/capd/update";
/** Where the programs of the next version wait. */
export const STAGED_PROGRAMS = `${UPDATE_DIRECTORY}/bin`;
export const VERSION_FILE = "/kind/version";
const APPLIED = `${UPDATE_DIRECTORY}/applied.json`;
const KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env";

/** What the node has of its configuration. Until its first update, its bootstrap data tells. */
interface Applied {
  format: 1;
  /** Digests, by path. */
  files: Record<string, string>;
  kubeletArguments: string[];
}

export interface Update {
  /** What it was bootstrapped with. */
  original: BootstrapPlan;
  desired: BootstrapPlan;
  /** Given if it changes. Its programs are then staged. */
  version?: string;
  /** The user's directory of patches for kubeadm. */
  patches?: string;
}

export async function installedVersion(
  runtime: ContainerRuntime,
  node: string,
  ctx: Context,
): Promise<string> {
  return (await runtime.getFile(node, VERSION_FILE, ctx))?.toString().trim() ?? "";
}

function appliedBy(plan: BootstrapPlan): Applied {
  // Cluster API's template ends each file in a line break.
  const digests = plan.files.map(({ path, content, mode, owner }) => [
    path,
    digest([content.toString("latin1").trimEnd(), mode, owner]),
  ]);
  return {
    format: 1,
    files: Object.fromEntries(digests) as Applied["files"],
    kubeletArguments: kubeletArgumentsOf(plan)
      .map(({ name, value }) => `--${name}=${value}`)
      .toSorted(),
  };
}

/** Keeps the flags that kubeadm itself has put there. */
function withArguments(stored: string, before: readonly string[], after: readonly string[]): string {
  const nameOf = (flag: string): string => flag.split("=")[0] ?? "";
  const replaced = new Set([...before, ...after].map(nameOf));
  const flags = (/^KUBELET_KUBEADM_ARGS="(.*)"$/m.exec(stored)?.[1] ?? "").split(/ (?=--)/);
  const kept = flags.filter((flag) => flag && !replaced.has(nameOf(flag)));
  return `KUBELET_KUBEADM_ARGS="${[...kept, ...after].join(" ").replaceAll(/["\\$`]/g, "\\$&")}"\n`;
}

/** Under another name first, since a program that runs cannot be written to. */
function install(program: string): string {
  const target = `"$(command -v ${program})"`;
  return `cp ${STAGED_PROGRAMS}/${program} ${target}.new && mv ${target}.new ${target}`;
}

const RESTART_KUBELET = `systemctl restart kubelet
for _ in $(seq 120); do curl --silent --fail --noproxy '*' http://127.0.0.1:10248/healthz && exit; sleep 0.5; done
journalctl --unit kubelet --lines 10 --no-pager --output cat
exit 1`;

/** Every step may be done again. The records come last, so a run that was cut off is planned the same way. */
export async function planUpdate(
  runtime: ContainerRuntime,
  node: string,
  { original, desired, version, patches }: Update,
  ctx: Context,
): Promise<BootstrapPlan> {
  const read = async (path: string): Promise<string> =>
    (await runtime.getFile(node, path, ctx))?.toString() ?? "";
  const before = (parseObject(await read(APPLIED)) as Applied | undefined) ?? appliedBy(original);
  const after = appliedBy(desired);
  const own = (path: string, text: string): PlanFile => ({
    path,
    content: Buffer.from(text),
    mode: 0o600,
    append: false,
  });
  const changed = desired.files.filter(
    (file) => !isKubeadmConfig(file) && before.files[file.path] !== after.files[file.path],
  );
  const flags = isDeepStrictEqual(before.kubeletArguments, after.kubeletArguments)
    ? undefined
    : withArguments(await read(KUBELET_FLAGS), before.kubeletArguments, after.kubeletArguments);
  // Or kubeadm would restart a static Pod only to take our patch off.
  const directory = patches ?? ((await read(`${PATCHES_DIRECTORY}/etcd.json`)) && PATCHES_DIRECTORY);
  // The add-ons and the certificates' ages are the control plane provider's to look after.
  const upgrade = [
    "kubeadm upgrade node --skip-phases preflight,addon --certificate-renewal=false",
    ...(directory ? [`--patches ${shellQuote(directory)}`] : []),
  ].join(" ");
  return {
    earlyCommands: [],
    files: [
      ...changed,
      ...(flags ? [own(KUBELET_FLAGS, flags)] : []),
      own(`${APPLIED}.new`, JSON.stringify(after)),
    ],
    commands: [
      ...(version ? [install("kubeadm"), upgrade, `${install("kubelet")} && ${install("kubectl")}`] : []),
      ...((version ?? flags) ? [RESTART_KUBELET] : []),
      ...(version ? [`echo ${shellQuote(version)} >${VERSION_FILE} && rm -r ${STAGED_PROGRAMS}`] : []),
      `mv ${APPLIED}.new ${APPLIED}`,
    ],
    skipped: [],
  };
}
