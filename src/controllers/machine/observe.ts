import type { Context } from "../../base/context.js";
import { LABEL } from "../../base/labels.js";
import { stateOf } from "../containers.js";
import { observeMachine } from "./common.js";
import { recordedBootstrap } from "./conditions.js";
import type { Observed } from "./decide.js";
import type { MachineScope } from "./scope.js";
import type { Tasks } from "./tasks.js";

export function observe(scope: MachineScope, tasks: Tasks, ctx: Context): Observed {
  const { env, operations, key, infraMachine, machine, container } = scope;
  const joinedBeforeUs = container && !(LABEL.id in container.labels) && machine?.status?.nodeRef;
  return {
    ...observeMachine(scope, ctx),
    engineDown: env.inventory.error !== undefined,
    removed: operations.result(key, tasks.remove) !== undefined,
    container: stateOf(container),
    creating: operations.isUnderWay(key, "create"),
    booted: operations.result(key, tasks.boot) !== undefined,
    preloaded: !tasks.preload || operations.result(key, tasks.preload) !== undefined,
    bootstrap: joinedBeforeUs
      ? { state: "succeeded" }
      : (recordedBootstrap(infraMachine) ?? operations.result(key, tasks.bootstrap)?.value),
  };
}
