import type { Context } from "../../../base/context.js";
import { CapdError, hasCode } from "../../../base/errors.js";
import { fromBase64, toBase64, truncate } from "../../../base/text.js";
import { runTask } from "../../../runtime/run.js";
import type { ContainerRuntime } from "../../../runtime/types.js";

/**
 * A cluster's etcd, through its JSON gateway and the `curl` of a control-plane node. The published etcd image need not
 * have `etcdutl`, and the node image has no etcd client at all.
 */

export interface Entry {
  /** In base64, as etcd gives it. */
  value: string;
  /** The revision at which it was made. */
  created: number;
  /** It expires by itself. */
  leased: boolean;
}

/** By key. With no value, the key is deleted. */
export type Writes = ReadonlyMap<string, string | undefined>;

interface Page {
  header: { revision: string };
  kvs?: { key: string; value?: string; create_revision: string; lease?: string }[];
  more?: boolean;
}

const PKI = "/etc/kubernetes/pki/etcd";
const CURL = [
  ["curl", "--silent", "--show-error", "--noproxy", "*", "--data-binary", "@-", "--cacert", `${PKI}/ca.crt`],
  ["--cert", `${PKI}/healthcheck-client.crt`, "--key", `${PKI}/healthcheck-client.key`],
].flat();
/** Kubernetes' keys: `0` follows `/`. */
const RANGE = { first: "/registry/", end: "/registry0" };
const PAGE_SIZE = 500;
/** etcd takes 128 operations and 1.5 MiB in one request. */
const BATCH = { count: 128, bytes: 1_000_000 };

export class Etcd {
  readonly #runtime: ContainerRuntime;
  readonly #node: string;

  constructor(runtime: ContainerRuntime, node: string) {
    this.#runtime = runtime;
    this.#node = node;
  }

  /** Everything as it was at one revision. */
  async read(ctx: Context): Promise<{ revision: number; entries: Map<string, Entry> }> {
    const entries = new Map<string, Entry>();
    let revision: string | undefined;
    for (let from = RANGE.first, more = true; more;) {
      const page = await this.#range(
        { key: toBase64(from), range_end: toBase64(RANGE.end), revision },
        PAGE_SIZE,
        ctx,
      );
      revision ??= page.header.revision;
      more = page.more === true;
      for (const { key, value = "", lease, create_revision } of page.kvs ?? []) {
        entries.set(fromBase64(key), {
          value,
          created: Number(create_revision),
          leased: lease !== undefined,
        });
        from = `${fromBase64(key)}\0`;
      }
    }
    return { revision: Number(revision), entries };
  }

  /** One revision for each batch. Watches see these as they see any write. */
  async write(writes: Writes, ctx: Context): Promise<void> {
    const batches: { success: object[]; bytes: number }[] = [];
    for (const [name, value] of writes) {
      const [key, bytes] = [toBase64(name), name.length + (value?.length ?? 0)];
      let batch = batches.at(-1);
      if (!batch || batch.success.length === BATCH.count || batch.bytes + bytes > BATCH.bytes)
        batches.push((batch = { success: [], bytes: 0 }));
      batch.success.push(
        value === undefined ? { request_delete_range: { key } } : { request_put: { key, value } },
      );
      batch.bytes += bytes;
    }
    for (const { success } of batches) await this.#call("txn", { success }, ctx);
  }

  /** etcd limits a page by its keys alone, and an engine may limit it in bytes. */
  async #range(request: object, limit: number, ctx: Context): Promise<Page> {
    try {
      return await this.#call<Page>("range", { ...request, limit }, ctx);
    } catch (error) {
      if (!hasCode(error, "OutputTooLarge") || limit === 1) throw error;
      return this.#range(request, Math.ceil(limit / 4), ctx);
    }
  }

  async #call<T>(method: string, request: object, ctx: Context): Promise<T> {
    const argv = [...CURL, `https://127.0.0.1:2379/v3/kv/${method}`];
    const stdin = Buffer.from(JSON.stringify(request));
    const text = await runTask(this.#runtime, this.#node, { purpose: "reach etcd", argv, stdin }, ctx);
    if (text.startsWith('{"header":')) return JSON.parse(text) as T;
    throw new CapdError("CommandFailed", `the etcd of ${this.#node} refuses: ${truncate(text.trim(), 200)}`, {
      remedy: "Check that the cluster is Ready, and try again.",
    });
  }
}
