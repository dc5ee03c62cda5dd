import { CapdError } from "../../src/base/errors.js";
import { Wakeup } from "../../src/base/async.js";
import { ofKind } from "../../src/base/objects.js";

/** A client whose listings and watches give whatever `set` was last given. It needs no real time. */
export function fakeApi(initial) {
  let [objects, version] = [[], 0];
  const watches = new Set<Wakeup>();
  const api = {
    patches: [],
    serves: (_resource) => true,
    set(next) {
      version++;
      objects = next.map((object) => ({
        ...object,
        metadata: { ...object.metadata, resourceVersion: `${version}` },
      }));
      for (const watch of watches) watch.raise();
    },
    async list(resource) {
      if (!api.serves(resource))
        throw new CapdError("NotFound", "the server could not find the requested resource");
      return { items: ofKind(objects, resource), resourceVersion: `${version}` };
    },
    /** It expires at the next change, so its informer lists again. */
    async *watch(_resource, _from, ctx) {
      const changed = new Wakeup();
      watches.add(changed);
      await changed.wait(ctx).finally(() => watches.delete(changed));
      yield { type: "ERROR", object: { code: 410 } };
    },
    patch: async (_resource, { kind, metadata }, patch) =>
      void api.patches.push([`${kind}/${metadata.name}`, patch]),
  };
  api.set(initial);
  return api;
}

/** Keeps how a promise has ended, for a test that moves its clock meanwhile. */
export function outcomeOf(promise: Promise<unknown>) {
  const outcome: { value?: unknown; error?: CapdError } = {};
  promise.then(
    (value) => (outcome.value = value),
    (error) => (outcome.error = error),
  );
  return outcome;
}
