import { LEADERS } from "../../wait/serving/nodes.js";
import type { Entry, Writes } from "./etcd.js";

/** Which keys a snapshot holds, and what it takes to get back to it. */

export interface Saved {
  revision: number;
  /** Values by key, in base64. */
  entries: Record<string, string>;
}

/** These say who is alive now. Old ones would make Nodes look dead. */
const HEARTBEATS = /^\/registry\/leases\/(kube-node-lease|kube-system)\//;

const isState = (key: string, { leased }: Entry): boolean =>
  !leased && !HEARTBEATS.test(key) && !key.startsWith("/registry/events/");

export function toSave(revision: number, present: ReadonlyMap<string, Entry>): Saved {
  const kept = [...present].filter(([key, entry]) => isState(key, entry));
  return { revision, entries: Object.fromEntries(kept.map(([key, { value }]) => [key, value])) };
}

/** Definitions come before their objects and go after them, so that the API server's caches see each object come and go. */
function turnOf(key: string, value: string | undefined): number {
  const isDefinition = /^\/registry\/(apiextensions\.k8s\.io|namespaces)\//.test(key);
  return isDefinition ? (value === undefined ? 2 : 0) : 1;
}

/** In turns, each to be written before the next. Only what differs is written. */
export function rewind({ revision, entries }: Saved, present: ReadonlyMap<string, Entry>): Writes[] {
  const turns = [0, 1, 2].map(() => new Map<string, string | undefined>());
  const write = (key: string, value?: string): void => void turns[turnOf(key, value)]?.set(key, value);
  for (const [key, entry] of present) {
    const later = key.startsWith("/registry/events/") && entry.created > revision;
    // Their holders are restarted, and would wait 15 seconds for their old selves to time out.
    const leads = LEADERS.some((name) => key === `/registry/leases/kube-system/${name}`);
    if (later || leads || (isState(key, entry) && !Object.hasOwn(entries, key))) write(key);
  }
  for (const [key, value] of Object.entries(entries))
    if (present.get(key)?.value !== value) write(key, value);
  return turns.filter(({ size }) => size > 0);
}

/**
 * Keys whose object was deleted and made again since. Those are deleted first: a watcher is never told that one object
 * has turned into another.
 */
export function replaced({ revision, entries }: Saved, present: ReadonlyMap<string, Entry>): Writes {
  const others = [...present].filter(
    ([key, { created, value }]) =>
      created > revision && Object.hasOwn(entries, key) && !sameObject(entries[key] ?? "", value),
  );
  return new Map(others.map(([key]) => [key, undefined]));
}

/** By their uids. Custom resources are stored as JSON, and the others as protobuf. */
function sameObject(a: string, b: string): boolean {
  const uidOf = (value: string): string | undefined => {
    const text = Buffer.from(value, "base64").toString();
    if (text.startsWith("{")) return (JSON.parse(text) as { metadata?: { uid?: string } }).metadata?.uid;
    // Field 5 of ObjectMeta, with a length of 36.
    return /\*\$([\da-f-]{36})/.exec(text)?.[1];
  };
  return uidOf(a) === uidOf(b);
}
