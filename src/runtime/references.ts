export const DOCKER_HUB = "docker.io";
/** The name by which `docker login` knows the Hub. */
export const HUB_SERVER = "https://index.docker.io/v1/";

const HUB_ALIASES = new Set(["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"]);

/** One spelling for each registry's `HOST[:PORT]`. */
export function canonicalHost(host: string): string {
  const lower = host.toLowerCase();
  return HUB_ALIASES.has(lower) ? DOCKER_HUB : lower;
}

export interface Repository {
  /** `HOST[:PORT]`. */
  host: string;
  path: string;
}

/** Where an engine pulls this image from. */
export function repositoryOf(image: string): Repository {
  const [first = "", ...rest] = withoutTag(image.replace(/@.*/s, "")).split("/");
  const named = rest.length > 0 && (first === "localhost" || /[.:A-Z]/.test(first));
  const parts = named ? rest : [first, ...rest];
  const host = named ? canonicalHost(first) : DOCKER_HUB;
  return {
    host,
    path: (host === DOCKER_HUB && parts.length === 1 ? ["library", ...parts] : parts).join("/"),
  };
}

/** A digest alone decides which image is meant, and not every engine accepts a tag beside it. */
export function withoutIdleTag(image: string): string {
  const at = image.indexOf("@");
  return at < 0 ? image : withoutTag(image.slice(0, at)) + image.slice(at);
}

function withoutTag(name: string): string {
  return name.replace(/:[^:/]*$/, "");
}

export function namesRegistry(image: string): boolean {
  return repositoryOf(image).host !== DOCKER_HUB || /^([\w-]+\.)*docker\.(io|com)\//i.test(image);
}

/** With the registry, path and tag that Docker would take for granted. Other engines search, or ask. */
export function fullName(image: string): string {
  const { host, path } = repositoryOf(image);
  return `${host}/${path}${/@.*|:[^:/]*$/s.exec(withoutIdleTag(image).replace(/^[^@]*\//, ""))?.[0] ?? ":latest"}`;
}
