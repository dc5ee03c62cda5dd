/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
// The package's export `capd/runtime`. Whatever is named here has to keep working: see docs/runtime.md.
// The adapters are reached through `findEngine`, which loads only the one that is used.

export type { Clock } from "../base/clock.js";
export type { Context, Logger, Scope } from "../base/context.js";
export { CapdError, hasCode, type ErrorCode } from "../base/errors.js";
export type { ContractCase } from "./contract/case.js";
export type { RuntimeHarness } from "./contract/fixture.js";
export { pullContract, type PullHarness } from "./contract/pulls.js";
export { runtimeContract } from "./contract/runtime.js";
export { createContext, type ContextOptions } from "./create-context.js";
export type { Login } from "./credentials.js";
export { findEngine, type Engine, type EngineOptions } from "./engine.js";
export type { Faults } from "./fake/faults.js";
export type { FakeImage, Program as FakeProgram } from "./fake/programs.js";
export { FakeRuntime } from "./fake/runtime.js";
export { PortInUse } from "./port-in-use.js";
export type {
  Addresses,
  Capabilities,
  Container,
  ContainerRuntime,
  ContainerSpec,
  EngineInfo,
  ExecRequest,
  ExecResult,
  FileEntry,
  Labels,
  LogOptions,
  Mount,
  Network,
  PublishedPort,
  Subnet,
} from "./types.js";
