import { clusterController } from "./cluster/controller.js";
import type { ControllerFactory } from "./environment.js";
import { machineController } from "./machine/controller.js";
import { poolController } from "./pool/controller.js";
import { templateController } from "./template/controller.js";

export const CONTROLLERS: readonly ControllerFactory[] = [
  clusterController,
  machineController,
  poolController,
  templateController,
];
