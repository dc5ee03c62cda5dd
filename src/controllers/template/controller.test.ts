import { expect, test } from "vitest";
import * as given from "../../../test/support/controller.js";
import { templateController } from "./controller.js";

const template = given.infra("DockerMachineTemplate", "t");
const STORED = { status: { capacity: { cpu: "1" } } };

test.each([
  ["it has no size", {}, {}, undefined, "4"],
  ["it has a size", { resources: { cpu: "2" } }, {}, undefined, "2"],
  ["the host cannot hold that size", { resources: { cpu: "5" } }, {}, undefined, undefined],
  ["it is simulated", { resources: { cpu: "5" }, simulated: true }, {}, given.ENGINE_DOWN, "5"],
  ["the engine is down", {}, {}, given.ENGINE_DOWN, "1"],
  ["it is paused", {}, given.PAUSED, undefined, "1"],
  ["it is deleted", {}, given.DELETING, undefined, "1"],
])("the CPUs that a template offers when %s", async (_, spec, patch, engine, cpu) => {
  const objects = [template(STORED, { spec: { template: { spec } } }, patch)];
  const controller = await given.runController(templateController, { objects, engine });
  expect(controller.get().status.capacity?.cpu).toBe(cpu);
});
