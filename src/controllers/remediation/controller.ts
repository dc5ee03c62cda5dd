import { REMEDIATIONS } from "../../api/kinds.js";
import { keyOf } from "../../base/objects.js";
import type { Controller, Environment } from "../environment.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { reconcile } from "./reconcile.js";

/** It serves the machines of both families. */
export function remediationController(env: Environment, wake: (key: string) => void): Controller {
  const { remediations } = env;
  const operations = new Operations(wake);
  const keys = (): string[] => remediations.list().map(({ metadata }) => keyOf(metadata));
  remediations.onChange(({ object, before, after }) => {
    if (before?.metadata.uid !== after?.metadata.uid) operations.forget(keyOf(object.metadata));
    wake(keyOf(object.metadata));
  });
  // There are seldom any, so each is woken by every change.
  for (const source of [env.clusters, env.machines, ...env.each("machines"), env.inventory])
    source.onChange(() => keys().forEach(wake));
  return {
    kind: REMEDIATIONS.kind,
    keys,
    settled: () => operations.settled(),
    async reconcile(key, ctx) {
      const remediation = remediations.get(key);
      // A health check gives its request the template's labels, not the Machine's.
      if (remediation && isWatched(env, env.machines.get(key) ?? remediation))
        await reconcile(env, operations, remediation, ctx);
      else operations.forget(key);
    },
  };
}
