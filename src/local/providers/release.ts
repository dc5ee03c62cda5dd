import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { scope, type Context } from "../../base/context.js";
import { CapdError, messageOf, toCapdError } from "../../base/errors.js";
import { LARGEST_TEXT } from "../../base/limits.js";
import { digest } from "../../base/text.js";
import { readIfPresent, writeWhole } from "../../base/files.js";
import { readTextFile, type TextFile } from "../../base/text-files.js";
import type { Variables } from "../../base/variables.js";
import type { Session } from "../host/session.js";
import { downloadBytes } from "../host/download.js";
import { DEFAULT_CORE_VERSION } from "./core-version.js";

const PROJECTS = {
  "cluster-api": { title: "Cluster API's components", kind: "Deployment" },
  "gateway-api": { title: "Gateway API's CRDs", kind: "CustomResourceDefinition" },
};

/** One file of a release on GitHub. */
export interface ReleaseFile {
  project: keyof typeof PROJECTS;
  version: string;
  name: string;
}

/** By provider. */
export const CORE_FILES = {
  "cluster-api": "core-components.yaml",
  "bootstrap-kubeadm": "bootstrap-components.yaml",
  "control-plane-kubeadm": "control-plane-components.yaml",
};

export function coreFiles(version = DEFAULT_CORE_VERSION): ReleaseFile[] {
  return Object.values(CORE_FILES).map((name) => ({ project: "cluster-api", version, name }));
}

export const GATEWAY_API_FILE: ReleaseFile = {
  project: "gateway-api",
  version: "v1.6.3",
  name: "standard-install.yaml",
};

const DOWNLOAD_TIMEOUT_MS = 120_000;

const releasesOf = ({ project }: ReleaseFile): string =>
  `https://github.com/kubernetes-sigs/${project}/releases`;
const isUrl = (text = ""): boolean => /^https?:\/\//.test(text);

export function releaseUrl(file: ReleaseFile, { CAPD_COMPONENTS: own }: Variables = {}): string {
  const base = own && isUrl(own) ? own : `${releasesOf(file)}/download/${file.version}`;
  const { origin, pathname } = new URL(file.name, base.replace(/\/*$/, "/"));
  // Errors quote it, so it has no login.
  return origin + pathname;
}

function cachePath({ home, env }: Session, file: ReleaseFile): string {
  return join(home, "cache", `${digest(releaseUrl(file, env))}-${basename(file.name)}`);
}

/** As if it had been downloaded. */
export function keepReleaseFile(session: Session, file: ReleaseFile, text: string): Promise<void> {
  return writeWhole(cachePath(session, file), text);
}

/**
 * From its release, or from the directory or URL in CAPD_COMPONENTS. That directory may have a subdirectory for the
 * version. A download is kept for good.
 */
export async function releaseFile(session: Session, file: ReleaseFile, ctx: Context): Promise<TextFile> {
  const base = session.env.CAPD_COMPONENTS;
  if (base && !isUrl(base)) {
    const directory = existsSync(join(base, file.version)) ? join(base, file.version) : base;
    return readTextFile(join(directory, file.name)).catch((error: unknown) => {
      throw new CapdError("InvalidInput", `CAPD_COMPONENTS: ${messageOf(error)}`, {
        remedy: componentsRemedy(file),
      });
    });
  }

  const source = releaseUrl(file, session.env);
  const kept = await readIfPresent(cachePath(session, file));
  if (kept) return { source, text: kept.toString() };
  session.progress.phase(`Downloading ${PROJECTS[file.project].title}`);
  const text = await download(session, source, file, ctx);
  await keepReleaseFile(session, file, text);
  return { source, text };
}

export function componentsRemedy(file: ReleaseFile): string {
  return `Set CAPD_COMPONENTS to a directory or URL that holds the files of ${releasesOf(file)}/tag/${file.version}.`;
}

async function download(
  { env, roots }: Session,
  url: string,
  file: ReleaseFile,
  ctx: Context,
): Promise<string> {
  using limited = scope(ctx, { ms: DOWNLOAD_TIMEOUT_MS, error: () => new Error("it took too long") });
  try {
    const text = (await downloadBytes(url, LARGEST_TEXT, env, limited, roots))?.toString();
    // A captive portal answers anything with its own page, which must not get into the cache.
    if (!text || !new RegExp(`^kind: ${PROJECTS[file.project].kind}\\s*$`, "m").test(text))
      throw new Error("the answer is not a components file");
    return text;
  } catch (error) {
    ctx.signal.throwIfAborted();
    const { message, remedy } = toCapdError(error);
    throw new CapdError("DownloadFailed", `cannot download ${url}: ${message}`, {
      remedy: `${remedy ? `${remedy} ` : ""}Check your network, and that ${file.version} is a release. Or: ${componentsRemedy(file)}`,
    });
  }
}
