/** The program in the cache's container. With a number, it shrinks the cache to that many bytes and prints its usage. */
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { askServer, trusted } from "../../host/download.js";
import { serve, type Mirror } from "./mirror.js";
import { CACHE_DATA, CACHE_PORT, CACHE_SETTINGS, type CacheSettings } from "./settings.js";
import { Store } from "./store.js";

/** Well below the 30 seconds that containerd waits, so that the cache can answer in a silent registry's place. */
const ANSWER_MS = 10_000;
const SILENCE_MS = 120_000;

const settings = (): CacheSettings => JSON.parse(readFileSync(CACHE_SETTINGS, "utf8")) as CacheSettings;
const store = new Store(CACHE_DATA, () => settings().limitBytes);

const mirror: Mirror = {
  store,
  warn: (message) => void process.stderr.write(`${message}\n`),
  async ask(url, method, headers) {
    const { proxy = {}, roots } = settings();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error("no answer")), ANSWER_MS);
    const terms = { method, headers, signal: late.signal, ca: await trusted(roots, {}) };
    const answer = await askServer(url, proxy, terms).finally(() => clearTimeout(timer));
    return answer.setTimeout(SILENCE_MS, () => answer.destroy(new Error("the registry went silent")));
  },
};

const [, , limit] = process.argv;
if (limit === undefined) {
  await store.open();
  createServer((request, response) => void serve(mirror, request, response)).listen(CACHE_PORT);
  process.on("SIGTERM", () => process.exit());
} else process.stdout.write(JSON.stringify(await store.shrink(Number(limit))));
