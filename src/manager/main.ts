import { Command } from "commander";
import { explain, toCapdError } from "../base/errors.js";
import { addEngineOptions, addManagerOptions, type ManagerOptions } from "./options.js";
import { managerProcess } from "./process.js";

/** The entry point of the bundled manager, which a container runs. `capd manager` does the same. */

const stop = new AbortController();
// As process 1, Node ignores these unless it has a handler.
for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());

const options = addEngineOptions(addManagerOptions(new Command("manager")))
  .parse()
  .opts<ManagerOptions>();
managerProcess(options, process.env, stop.signal).catch((error: unknown) => {
  process.stderr.write(`${explain(toCapdError(error))}\n`);
  process.exitCode = 1;
});
