import type { Family } from "../api/kinds.js";
import { OURS } from "../api/names.js";
import type { Context } from "../base/context.js";
import { keyOf, type KubeObject } from "../base/objects.js";
import type { Informer } from "../kube/informer.js";
import type { Environment } from "./environment.js";

/** Queues the object with that key for a reconcile. */
export type Enqueue = (key: string) => void;

export interface Controller {
  readonly kind: string;
  readonly enqueueAll: () => void;
  /** Decides from the present state and never waits: what takes time runs beside it as an operation. */
  reconcile(key: string, ctx: Context): Promise<void>;
  /** Resolves when the operations that it started have ended. Their context must have ended first. */
  settled?(): Promise<unknown>;
}

/** Each is made once for each family. */
export type ControllerFactory = (env: Environment, family: Family, enqueue: Enqueue) => Controller;

interface Reconciler<T> extends Pick<Controller, "kind" | "settled"> {
  /** Whether the object is this manager's to reconcile. */
  manages(object: T): boolean;
  reconcile(object: T, ctx: Context): Promise<void>;
  /** Drops what is in memory for an object that is gone, replaced, or no longer managed. */
  forget?(key: string): void;
  /** The object's annotation `retry` has a new value. */
  retry?(key: string): void;
}

/** Reconciles each of the informer's objects when it changes. The caller adds the watches of other kinds. */
export function controllerFor<T extends KubeObject>(
  informer: Informer<T>,
  enqueue: Enqueue,
  reconciler: Reconciler<T>,
): Controller {
  informer.onChange(({ object, before, after }) => {
    const key = keyOf(object.metadata);
    if (before?.metadata.uid !== after?.metadata.uid) reconciler.forget?.(key);
    if (before?.metadata.annotations?.[OURS.retry] !== after?.metadata.annotations?.[OURS.retry])
      reconciler.retry?.(key);
    enqueue(key);
  });
  return {
    ...reconciler,
    enqueueAll: () => informer.list().forEach(({ metadata }) => enqueue(keyOf(metadata))),
    async reconcile(key, ctx) {
      const object = informer.get(key);
      if (object && reconciler.manages(object)) await reconciler.reconcile(object, ctx);
      else reconciler.forget?.(key);
    },
  };
}
