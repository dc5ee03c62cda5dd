import { casesOf, type ContractCase } from "./case.js";
import { engine } from "./engine.js";
import { files } from "./files.js";
import { setUp, type RuntimeHarness } from "./fixture.js";
import { lifecycle } from "./lifecycle.js";
import { limits } from "./limits.js";
import { networks } from "./networks.js";
import { hostPorts } from "./ports.js";
import { processes } from "./processes.js";
import { spec } from "./spec.js";
import { system } from "./system.js";

/** What every `ContainerRuntime` has to do. Each case calls `open` once. */
export function runtimeContract(open: () => RuntimeHarness | Promise<RuntimeHarness>): ContractCase[] {
  return [engine, lifecycle, processes, files, spec, limits, hostPorts, networks, system].flatMap((topic) =>
    casesOf(topic, open, setUp),
  );
}
