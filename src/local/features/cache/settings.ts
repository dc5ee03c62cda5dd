/** What the cache's program and its maker agree on. */

export const CACHE_PORT = 5000;
export const CACHE_DATA = "/var/lib/capd-cache";
export const CACHE_PROGRAM = "/capd/cache.mjs";
/** It is read again for each request. */
export const CACHE_SETTINGS = "/capd/cache.json";

export interface CacheSettings {
  limitBytes: number;
  /** HTTPS_PROXY and the like, which may hold a password. */
  proxy?: Record<string, string>;
  /** In PEM. */
  roots: readonly string[];
}
