import { posix } from "node:path";
import { CapdError } from "../base/errors.js";
import { checkJsonPatch, withJsonPatch } from "../base/json-patch.js";
import { mergePatch } from "../base/objects.js";
import { formatToml, parseToml } from "../base/toml.js";
import type { Placement } from "../network/launch.js";
import type { Login } from "../runtime/credentials.js";
import type { FileEntry, Mount } from "../runtime/types.js";
import { CONTAINERD_CONFIG, loginFiles, mirrorFiles, type Mirror } from "./registries.js";

/** What a cluster puts into each node before its first boot, so that containerd starts with it. */
export interface Furnishing {
  mirrors?: readonly Mirror[];
  /** For the kubelet's pulls. */
  logins?: readonly Login[];
  /** In PEM. */
  roots?: readonly string[];
  /** In TOML. */
  containerdPatches?: readonly string[];
  /** In JSON, applied after those. */
  containerdJSONPatches?: readonly string[];
}

const ROOT_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

export function nodeFiles(furnishing: Furnishing, extra: readonly Mount[]): Placement["files"] {
  const {
    mirrors = [],
    logins = [],
    roots = [],
    containerdPatches: merges = [],
    containerdJSONPatches: edits = [],
  } = furnishing;
  const patches = [...merges, ...edits];
  const forMirrors = mirrorFiles(mirrors);
  return async (_, read) => {
    const text = async (path: string): Promise<string | undefined> => (await read(path))?.toString();
    const own = mirrors.length + patches.length > 0 ? await text(CONTAINERD_CONFIG) : undefined;
    const patched = patches.length > 0 ? patchContainerd(own, merges, edits) : undefined;
    const byField: Record<string, FileEntry[]> = {
      containerdPatches: patched ? [{ path: CONTAINERD_CONFIG, content: patched, mode: 0o644 }] : [],
      registryMirrors: mirrors.length > 0 ? forMirrors(patched ?? own) : [],
      imagePullSecrets: loginFiles(logins),
      caCertificates: roots.length > 0 ? rootFiles(roots, await text(ROOT_BUNDLE)) : [],
    };
    const files = new Map<string, FileEntry>();
    for (const [field, entries] of Object.entries(byField)) {
      for (const file of entries) {
        refuseIfMounted(file, field, extra);
        files.set(file.path, file);
      }
    }
    return [...files.values()];
  };
}

/** A patch that names another `version` is for another containerd, whose tables have other names. */
function patchContainerd(
  config = "version = 2\n",
  patches: readonly string[],
  edits: readonly string[],
): string {
  const own = parseToml(config, `the node image's ${CONTAINERD_CONFIG}`);
  const fitting = patches
    .map((patch, index) => parseToml(patch, `spec.containerdPatches[${index}]`))
    .filter(({ version = own.version }) => version === own.version);
  const edit = (document: unknown, text: string, index: number): unknown => {
    const source = `spec.containerdJSONPatches[${index}]`;
    // As `parseToml` gives whole numbers.
    const patch: unknown = JSON.parse(text, (_, value: unknown) =>
      Number.isInteger(value) ? BigInt(value as number) : value,
    );
    return withJsonPatch(document, checkJsonPatch(patch, source), source);
  };
  return formatToml(edits.reduce(edit, fitting.reduce(mergePatch, own)));
}

/** The bundle is what programs read. The second file keeps them in it after an `update-ca-certificates`. */
function rootFiles(roots: readonly string[], bundle = ""): FileEntry[] {
  const joined = (texts: readonly string[]): string =>
    texts.flatMap((text) => (text.trim() ? `${text.trim()}\n` : [])).join("");
  return [
    { path: ROOT_BUNDLE, content: joined([bundle, ...roots]), mode: 0o644 },
    { path: "/usr/local/share/ca-certificates/capd.crt", content: joined(roots), mode: 0o644 },
  ];
}

/** Writing there would change the user's own files on the host. */
function refuseIfMounted({ path }: FileEntry, field: string, extra: readonly Mount[]): void {
  const index = extra.findIndex(({ target }) => `${path}/`.startsWith(posix.join(target, "/")));
  if (index < 0) return;
  throw new CapdError(
    "InvalidInput",
    `spec.extraMounts[${index}] covers ${path}, which the cluster's ${field} need`,
    {
      remedy: "Remove that mount from the machine's template, or that field from the cluster.",
      retryable: false,
    },
  );
}
