import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { PROVIDER_NAME } from "../../api/names.js";
import { allSettled } from "../../base/async.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { removeWhole, writeWhole } from "../../base/files.js";
import { packagePath, packageVersion } from "../../base/package.js";
import { readTextFile, type TextFile } from "../../base/text-files.js";
import { digest } from "../../base/text.js";
import { substitute, type Variables } from "../../base/variables.js";
import type { RuntimeName } from "../../runtime/location.js";
import type { EngineHost } from "../../runtime/remote/host.js";
import type { FileEntry } from "../../runtime/types.js";
import { NETWORK, type Engine } from "../host/engine.js";
import { providersDirectory } from "../host/home.js";
import type { Session } from "../host/session.js";
import { DEFAULT_CORE_VERSION, versionOfImage } from "./core-version.js";
import { isRuntimeExtension, parseProvider, type Provider } from "./provider.js";
import { componentsRemedy, CORE_FILES, releaseFile } from "./release.js";

/** A provider's components file with its variables filled in. Parsing one takes up to a second, so it waits until needed. */
export interface ProviderSource {
  /** The value of its provider label. */
  name: string;
  text: string;
  images: string[];
  /** For its container, beside what its Deployment mounts. */
  files: FileEntry[];
  env?: Record<string, string>;
  /** For a plane, after its Deployment's. */
  args?: readonly string[];
  revision: string;
  parse(): Provider;
}

export const CORE_PROVIDER = "cluster-api";

export const CLUSTER_API_PROVIDERS = Object.keys(CORE_FILES);
export const BUILT_IN_PROVIDERS = [...CLUSTER_API_PROVIDERS, PROVIDER_NAME];

/**
 * Our manager holds its Lease in a plane too, so that one which the user starts with --leader-elect stands by. With a
 * fixed identity, a restart need not wait for it. A laptop may be slow for a long time.
 */
const LEADING = [
  "--leader-elect=true",
  "--leader-elect-identity=plane",
  "--leader-elect-lease-duration=2m",
  "--leader-elect-renew-deadline=100s",
  "--leader-elect-retry-period=5s",
];

/** Our manager runs as one file in this image, so that no image of ours has to be built or published first. */
export const MANAGER_IMAGE = "node:24-bookworm-slim";

function variablesFor(env: Variables): Variables {
  return { ...env, CLUSTER_TOPOLOGY: "true" };
}

/**
 * The floor of one second between reconciles suits fleets, and here only makes people wait. Other providers keep it:
 * without it, upstream's Docker provider fails so often while a node joins that it backs off for many minutes.
 */
const CORE_DEFAULTS = { EXP_RECONCILER_RATE_LIMITING: "false" };

function sourceOf(
  name: string,
  { source, text }: TextFile,
  extra: { files?: FileEntry[]; version?: string; env?: Record<string, string> } = {},
): ProviderSource {
  const { files = [], version, env } = extra;
  let parsed: Provider | undefined;
  const parse = (): Provider => (parsed ??= { ...parseProvider(text, source), ...(version && { version }) });
  // Nearly every file names one image, on a line of its own, and then needs no parsing for it.
  const named = [
    ...new Set([...text.matchAll(/^[ -]+image: +["']?([^\s"']+)/gm)].map(([, image = ""]) => image)),
  ];
  const images = named.length === 1 ? named : [parse().container.image];
  return { name, text, images, files, env, revision: digest([text, files, ...(env ? [env] : [])]), parse };
}

function filledIn({ source, text }: TextFile, variables: Variables): TextFile {
  return { source, text: substitute(text, variables, source).text };
}

/** A components file that the user names. It is parsed at once, so that its faults show before anything is made. */
export async function readProvider(path: string, env: Variables): Promise<ProviderSource> {
  const file = filledIn(await readTextFile(path), variablesFor(env));
  return sourceOf(parseProvider(file.text, path).name, file);
}

/** With its variables as they were, so that later commands need not set them. */
export function keepProvider(home: string, { name, text }: ProviderSource, ctx: Context): Promise<void> {
  return writeWhole(keptPath(home, name), text, ctx);
}

function keptPath(home: string, name: string): string {
  return join(providersDirectory(home), `${name}.yaml`);
}

export function forgetProvider(home: string, name: string, ctx: Context): void {
  removeWhole(keptPath(home, name), ctx);
}

/** Of those that were added. */
export async function keptNames(home: string): Promise<string[]> {
  const files = await readdir(providersDirectory(home)).catch(() => []);
  return files.flatMap((file) => /^(.*)\.yaml$/.exec(file)?.[1] ?? []);
}

/** Those of every provider that the plane runs, without reading any. */
export async function providerNames(home: string): Promise<string[]> {
  return [...new Set([...BUILT_IN_PROVIDERS, ...(await keptNames(home))])];
}

/** What our manager has to know of where it runs. */
export interface Setting {
  /** What it labels its containers with. */
  plane: string;
  runtime: RuntimeName;
  host: EngineHost;
  /** The variables that it hands on to nodes. */
  proxy?: Record<string, string>;
  /** Cluster API is to call its hooks. */
  inPlace?: boolean;
}

export const OWN_EXTENSION = "capd";
const EXTENSION_CONFIG = `---
apiVersion: runtime.cluster.x-k8s.io/v1beta2
kind: ExtensionConfig
metadata: { name: ${OWN_EXTENSION} }
spec:
  clientConfig:
    service: { name: capd-webhook-service, namespace: capd-system }
`;

export function settingOf({ location, host }: Engine, plane: string): Setting {
  return { plane, runtime: location.runtime, host };
}

export async function ownProvider(
  env: Variables,
  { plane, runtime, host, proxy, inPlace }: Setting,
): Promise<ProviderSource> {
  const variables = {
    ...variablesFor(env),
    CAPD_RUNTIME: runtime,
    // The usual path stands for the engine's socket, whatever the user's environment says.
    CAPD_SOCKET_PATH: "",
    CAPD_DOCKER_HOST: "",
    CAPD_PUBLISH_ADDRESS: host.bind,
    CAPD_IMAGE: MANAGER_IMAGE,
    CAPD_NETWORK: NETWORK,
    CAPD_PLANE: plane,
  };
  const { source, text } = filledIn(await readOwn(), variables);
  const file = { source, text: inPlace ? text + EXTENSION_CONFIG : text };
  return { ...(await withBundle(file, proxy)), args: LEADING };
}

/** With its variables left to clusterctl. */
export async function releasedProvider(
  image: string,
  change = (text: string): string => text,
): Promise<ProviderSource> {
  const { source, text } = await readOwn();
  // Only `capd up` sets the second, and clusterctl takes an empty default for none.
  return withBundle({
    source,
    text: change(text.replaceAll("${CAPD_IMAGE}", () => image).replaceAll("${CAPD_PLANE:=}", "")),
  });
}

function readOwn(): Promise<TextFile> {
  return readTextFile(packagePath("dist/infrastructure-components.yaml"));
}

async function withBundle(file: TextFile, proxy?: Record<string, string>): Promise<ProviderSource> {
  const bundle = {
    path: "/capd/manager.mjs",
    content: await readFile(packagePath("dist/manager.mjs"), "utf8"),
    mode: 0o644,
  };
  return sourceOf(PROVIDER_NAME, file, { files: [bundle], env: proxy, version: `v${packageVersion()}` });
}

/** With no version chosen, CAPD_COMPONENTS may hold any. */
async function coreProvider(
  session: Session,
  [name, fileName]: [string, string],
  chosen: string | undefined,
  ctx: Context,
): Promise<ProviderSource> {
  const wanted = { project: "cluster-api", version: chosen ?? DEFAULT_CORE_VERSION, name: fileName } as const;
  const file = await releaseFile(session, wanted, ctx);
  const provider = sourceOf(name, filledIn(file, variablesFor({ ...CORE_DEFAULTS, ...session.env })));
  const found = versionOfImage(provider.images[0] ?? "");
  if (!chosen || !found || found === chosen) return provider;
  throw new CapdError("InvalidInput", `${file.source} is of Cluster API ${found}, not of ${chosen}`, {
    remedy: `${componentsRemedy(wanted)} Or choose another --core-version.`,
  });
}

export function coreProviders(
  session: Session,
  chosen: string | undefined,
  ctx: Context,
): Promise<ProviderSource[]> {
  return allSettled(Object.entries(CORE_FILES).map((entry) => coreProvider(session, entry, chosen, ctx)));
}

/** Those of its sidecars too, which only a Pod runs. */
export function podImages(source: ProviderSource): string[] {
  const { initContainers = [], containers = [] } = source.parse().pod;
  return [...initContainers, ...containers].map(({ image }) => image);
}

/** Of providers with the same name, the last. */
export function lastOfEach(providers: readonly ProviderSource[]): ProviderSource[] {
  return [...new Map(providers.map((provider) => [provider.name, provider])).values()];
}

/** Every provider that the plane is to run. One that was added replaces any earlier one of its name. */
export async function loadProviders(
  session: Session,
  setting: Setting,
  added: readonly ProviderSource[],
  ctx: Context,
  { coreVersion }: { coreVersion?: string } = {},
): Promise<ProviderSource[]> {
  const kept: ProviderSource[] = [];
  for (const name of await keptNames(session.home))
    kept.push(sourceOf(name, await readTextFile(keptPath(session.home, name))));
  const extended = [...kept, ...added].some(({ name }) => isRuntimeExtension(name));
  const env = {
    ...(extended && { EXP_RUNTIME_SDK: "true" }),
    ...session.env,
    ...(setting.inPlace && { EXP_RUNTIME_SDK: "true", EXP_IN_PLACE_UPDATES: "true" }),
  };
  const builtIn = [
    ...(await coreProviders({ ...session, env }, coreVersion, ctx)),
    await ownProvider(env, setting),
  ];
  return lastOfEach([...builtIn, ...kept, ...added]);
}
