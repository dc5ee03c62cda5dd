import { isDeepStrictEqual } from "node:util";
import type { V1Condition, V1ObjectMeta, V1OwnerReference } from "@kubernetes/client-node";

/** What every Kubernetes object shares. Objects stay raw JSON, so fields that we do not know survive. */

/** A type of `@kubernetes/client-node` as the API server's JSON has it: a time is a string. */
export type Json<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

export type OwnerReference = Json<V1OwnerReference>;

export interface Metadata extends Json<V1ObjectMeta> {
  name: string;
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** An object of any kind, as a manifest holds it. */
export type Manifest = KubeObject & Record<string, unknown>;

export interface Condition extends Json<V1Condition> {
  status: "True" | "False" | "Unknown";
}

/** Where a kind is served. `T` is the type of its objects. */
export interface Resource<T extends KubeObject = KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  /** Never set: it only carries `T`. */
  readonly type?: T;
}

export function resource<T extends KubeObject>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Resource<T> {
  return { apiVersion, kind, plural };
}

/** That of an object whose plural is its kind with an "s", as all of ours are. */
export function resourceOf<T extends KubeObject>({ apiVersion, kind }: T): Resource<T> {
  return resource(apiVersion, kind);
}

export interface ObjectName {
  name: string;
  /** Absent for an object that belongs to no namespace. */
  namespace?: string;
}

export function keyOf({ name, namespace }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** The key of the object with that name in the same namespace as `object`. */
export function siblingKey(object: KubeObject, name: string): string {
  return keyOf({ name, namespace: object.metadata.namespace });
}

export function groupOf(apiVersion: string): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

/** Whether an object or a reference is of this kind, in any version. */
export function isKind(object: { apiVersion: string; kind: string }, kind: Resource): boolean {
  return object.kind === kind.kind && groupOf(object.apiVersion) === groupOf(kind.apiVersion);
}

export function ofKind<T extends KubeObject>(objects: readonly KubeObject[], kind: Resource<T>): T[] {
  return objects.filter((object): object is T => isKind(object, kind));
}

export function ownerOf(object: KubeObject, kind: Resource): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => isKind(owner, kind));
}

export function referenceTo({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" };
}

export function isDeleting(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Of plain data. Under Jest, a `structuredClone` is of another realm, and equals nothing of ours. */
export function copyOf<T>(value: T): T {
  if (Array.isArray(value)) return Array.from(value, copyOf) as T;
  if (Object.prototype.toString.call(value) !== "[object Object]") return value;
  return Object.fromEntries(Object.entries(value as object).map(([key, inner]) => [key, copyOf(inner)])) as T;
}

/** Go clients drop or add empty values as they please, so those are no difference. */
export function sameContent(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(essence(a), essence(b));
}

function essence(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value || undefined;
  const entries = Object.entries(value)
    .map(([key, inner]) => [key, essence(inner)])
    .filter(([, inner]) => inner !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const NAME = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export function isDnsName(text: string): boolean {
  return DNS_NAME.test(text);
}

export function isLabelValue(text: string): boolean {
  return text === "" || NAME.test(text);
}

/** Whether it can be the key of a label. */
export function isQualifiedName(key: string): boolean {
  const slash = key.indexOf("/");
  return NAME.test(key.slice(slash + 1)) && (slash < 0 || DNS_NAME.test(key.slice(0, slash)));
}

/** A JSON merge patch (RFC 7386): mappings merge, null removes, and all else replaces. Neither argument changes. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch) || patch instanceof Date) return patch;
  const merged = new Map(Object.entries(isRecord(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else if (value !== undefined) merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

/** Undefined for anything else. The parser's own message would quote the text. */
export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** For a patch that is to apply whatever else has been written to the object meanwhile. */
export function anyVersion<T extends KubeObject>(object: T): T {
  return { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
}
/** With the keys of each mapping in order. */
export function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.keys(value)
      .toSorted()
      .map((key) => [key, withSortedKeys(value[key])]),
  );
}
