import { existsSync } from "node:fs";
import { join } from "node:path";
import { scope, type Context } from "../../base/context.js";
import { CapdError, messageOf, toCapdError } from "../../base/errors.js";
import { LARGEST_TEXT } from "../../base/limits.js";
import { digest } from "../../base/text.js";
import { readIfPresent, writeWhole } from "../../base/files.js";
import { readTextFile, type TextFile } from "../../base/text-files.js";
import type { Session } from "../host/session.js";
import { downloadBytes } from "../host/download.js";

interface Project {
  releases: string;
  /** What is being downloaded, for people. */
  title: string;
  /** A kind that each of its files has. */
  kind: string;
}

const CLUSTER_API: Project = {
  releases: "https://github.com/kubernetes-sigs/cluster-api/releases",
  title: "Cluster API's components",
  kind: "Deployment",
};
export const GATEWAY_API: Project = {
  releases: "https://github.com/kubernetes-sigs/gateway-api/releases",
  title: "Gateway API's CRDs",
  kind: "CustomResourceDefinition",
};
const DOWNLOAD_TIMEOUT_MS = 120_000;

/**
 * One file of a release, or of the directory or URL in CAPD_COMPONENTS. That directory may have a
 * subdirectory for the version. A download is kept for good.
 */
export async function releaseFile(
  session: Session,
  version: string,
  name: string,
  ctx: Context,
  project = CLUSTER_API,
): Promise<TextFile> {
  const base = session.env.CAPD_COMPONENTS || `${project.releases}/download/${version}`;
  if (!/^https?:\/\//.test(base)) {
    const directory = existsSync(join(base, version)) ? join(base, version) : base;
    return readTextFile(join(directory, name)).catch((error: unknown) => {
      throw new CapdError("InvalidInput", `CAPD_COMPONENTS: ${messageOf(error)}`, {
        remedy: componentsRemedy(version, project),
      });
    });
  }
  const url = new URL(name, base.replace(/\/*$/, "/"));
  const source = url.origin + url.pathname;
  const cached = join(session.home, "cache", `${digest(source)}-${name}`);
  const kept = await readIfPresent(cached);
  if (kept) return { source, text: kept.toString() };
  session.progress.phase(`Downloading ${project.title}`);
  const text = await download(session, source, version, project, ctx);
  await writeWhole(cached, text);
  return { source, text };
}

export function componentsRemedy(version: string, project = CLUSTER_API): string {
  return `Set CAPD_COMPONENTS to a directory or URL that holds the files of ${project.releases}/tag/${version}.`;
}

async function download(
  { env, roots }: Session,
  url: string,
  version: string,
  project: Project,
  ctx: Context,
): Promise<string> {
  using limited = scope(ctx, { ms: DOWNLOAD_TIMEOUT_MS, error: () => new Error("it took too long") });
  try {
    const text = (await downloadBytes(url, LARGEST_TEXT, env, limited, roots))?.toString();
    // A captive portal answers anything with its own page, which must not get into the cache.
    if (!text || !new RegExp(`^kind: ${project.kind}\\s*$`, "m").test(text))
      throw new Error("the answer is not a components file");
    return text;
  } catch (error) {
    ctx.signal.throwIfAborted();
    const { message, remedy } = toCapdError(error);
    throw new CapdError("DownloadFailed", `cannot download ${url}: ${message}`, {
      remedy: `${remedy ? `${remedy} ` : ""}Check your network, and that ${version} is a release. Or: ${componentsRemedy(version, project)}`,
    });
  }
}
