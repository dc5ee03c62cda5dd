import { FAMILIES } from "../api/kinds.js";
import { clusterController } from "./cluster/controller.js";
import type { Controller, Enqueue } from "./controller.js";
import type { Environment } from "./environment.js";
import { machineController } from "./machine/controller.js";
import { poolController } from "./pool/controller.js";
import { remediationController } from "./remediation/controller.js";
import { templateController } from "./template/controller.js";

type Start = (env: Environment, enqueue: Enqueue) => Controller;

const OF_EACH_FAMILY = [clusterController, machineController, poolController, templateController];

export const CONTROLLERS: readonly Start[] = FAMILIES.flatMap((family) =>
  OF_EACH_FAMILY.map<Start>((create) => (env, enqueue) => create(env, family, enqueue)),
).concat(remediationController);
