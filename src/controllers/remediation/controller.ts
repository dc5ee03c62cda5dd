import { REMEDIATIONS } from "../../api/kinds.js";
import { keyOf } from "../../base/objects.js";
import { controllerFor, type Controller, type Enqueue } from "../controller.js";
import { Deadlines } from "../deadlines.js";
import type { Environment } from "../environment.js";
import { isWatched } from "../objects.js";
import { Operations } from "../operations.js";
import { reconcile } from "./reconcile.js";

/** It serves the machines of both families. */
export function remediationController(env: Environment, enqueue: Enqueue): Controller {
  const [operations, deadlines] = [new Operations(enqueue), new Deadlines(enqueue)];
  const controller = controllerFor(env.remediations, enqueue, {
    kind: REMEDIATIONS.kind,
    // A health check gives its request the template's labels, not the Machine's.
    manages: (request) => isWatched(env, env.machines.get(keyOf(request.metadata)) ?? request),
    reconcile: (request, ctx) => reconcile({ env, operations, deadlines }, request, ctx),
    forget: (key) => [operations, deadlines].forEach((memory) => memory.forget(key)),
    settled: () => operations.settled(),
  });
  // There are seldom any, so each is enqueued by every change.
  for (const source of [env.clusters, env.machines, ...env.each("machines"), env.inventory])
    source.onChange(controller.enqueueAll);
  return controller;
}
