import { FINALIZER, OURS } from "../../api/names.js";
import { machineSettings } from "../../api/settings.js";
import type { Context } from "../../base/context.js";
import { claim } from "../objects.js";
import type { Subject } from "./subject.js";
import type { Tools } from "./tools.js";

export function claimMachine({ env, ordinals }: Tools, subject: Subject, ctx: Context): Promise<void> {
  const { infraMachine, machine, identity } = subject;
  const id = infraMachine.metadata.annotations?.[OURS.id] ?? identity?.id ?? "";
  const ordinal =
    machineSettings(infraMachine.spec).faults && machine && ordinals.assign(infraMachine, machine);
  return claim(env, infraMachine, { finalizer: FINALIZER.machine, id, ordinal }, ctx);
}
